"""Where a run stands, wherever it is."""

from collections.abc import Collection
from typing import Literal, TypeAlias

from attrs import frozen

from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runs.outcome import Outcome, outcome_of
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.following import find_run
from greenroom.effects._stores.records import RunRequest
from greenroom.effects._stores.store import Store

RunState: TypeAlias = Literal["queued", "running", "waiting", "ended"]


@frozen(kw_only=True)
class RunStatus:
    """A run at one moment. One that has `ended` has its `outcome`.

    It is `queued` behind another run of its session, and `waiting` while it or any sub-agent
    awaits a person. `approval_ids` are then the open requests.
    """

    state: RunState
    approval_ids: tuple[str, ...] = ()
    outcome: Outcome | None = None


async def status(core: Core, request: RunRequest) -> RunStatus:
    """What the store says of a run."""
    store = core.services.store
    stored = await store.run(request.id) or await find_run(core, request.id)
    if stored.result is not None:
        return RunStatus(state="ended", outcome=outcome_of(request.id, stored.result))
    approval_ids = [
        approval.id
        for approval in (await store.outline(request.root)).approvals
        if core.services.approvals.is_open(approval)
        and await _works_for(store, approval.run, request.id)
    ]
    if approval_ids:
        return RunStatus(state="waiting", approval_ids=tuple(approval_ids))
    behind = (await store.inbox(request.root)).runs[1:]
    is_queued = any(each.id == request.id for each in behind)
    return RunStatus(state="queued" if is_queued else "running")


async def wait_asking(core: Core, request: RunRequest, known: Collection[str] = ()) -> RunStatus:
    """Wait until a run, at any depth, has a request open that is not among those `known`.

    It does not wait for a run that has ended already, nor return when one does.
    """
    while not core.closed:
        with core.services.bells.listening(("approvals", request.root)) as asked:
            found = await status(core, request)
            if found.state == "ended" or any(id not in known for id in found.approval_ids):
                return found
            if not core.closed:
                await asked.wait()
    raise RuntimeClosed


async def _works_for(store: Store, run: RunRequest, ancestor_id: str) -> bool:
    while ancestor_id not in (run.id, run.parent_id):
        if run.parent_id is None or (parent := await store.run(run.parent_id)) is None:
            return False
        run = parent.request
    return True
