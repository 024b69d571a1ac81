"""What handles ask of a core. Each finds its subject by id, whether it is live or only stored."""

import logging
from contextlib import suppress

from greenroom.actors._agents.definition import Definition
from greenroom.actors._approvals.requests import ApprovalRequest, Decision
from greenroom.actors._errors import RunNotFound, UnknownAgent
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.outcome import Outcome, outcome_of
from greenroom.actors._runtime.core import Core
from greenroom.actors._sessions.registry import IfBusy
from greenroom.actors._watching.cursor import Cursor
from greenroom.effects._ledger.ledger import Chain
from greenroom.effects._ledger.verifying import first_damage
from greenroom.effects._stores.errors import ApprovalClosed, StoreError
from greenroom.effects._stores.records import OpenApproval, RunRequest, SessionKey, StoredRun
from greenroom.kernel import CancelReason, Message, RunResult

_logger = logging.getLogger("greenroom")


async def start(
    core: Core, request: RunRequest, agent: Definition, deps: object, if_busy: IfBusy
) -> LiveRun | StoredRun:
    """Start a run, or find the one that has its key."""
    roster = core.options.roster
    if core.services.store.durable:
        roster.check_namesake(agent)
    return await core.sessions.start(request, roster.cast(agent), deps, if_busy)


async def find_run(core: Core, run_id: str, viewer: str | None = None) -> StoredRun:
    """The run with this id. Another tenant's is not found."""
    live = core.services.runs.get(run_id)
    run = StoredRun(live.request) if live else await core.services.store.run(run_id)
    if run is None or not run.request.session.visible_to(viewer):
        raise RunNotFound(f"There is no run {run_id!r} here. Check the id, tenant and store.")
    return run


async def _live_or_ended(
    core: Core, run_id: str, *, to_cancel: bool = False
) -> LiveRun | RunResult:
    """Resumes the run's tree if an earlier runtime left it unfinished."""
    runs = core.services.runs
    while run_id not in runs:
        stored = await find_run(core, run_id)
        if stored.result is not None:
            return stored.result
        root = stored.request.root
        ahead = await core.sessions.wake(root, cancelling=run_id if to_cancel else None)
        if run_id in runs:
            break
        if result := (await find_run(core, run_id)).result:  # It ended meanwhile.
            return result
        if ahead is None:
            raise StoreError(f"Run {run_id!r} has no ending, and its parent has ended without it.")
        # The live actor has not loaded it, as when another runtime queued it. The next one will.
        with suppress(StoreError):
            await ahead.ending.wait()
    return runs[run_id]


async def wait(core: Core, run_id: str, cancel: CancelReason | None = None) -> Outcome:
    """The run's outcome, after cancelling it if there is a reason."""
    run = await _live_or_ended(core, run_id, to_cancel=cancel is not None)
    if isinstance(run, RunResult):
        return outcome_of(run_id, run)
    if cancel is not None:
        run.cancel(cancel)
    return await run.ending.wait()


async def advance(core: Core, run_id: str, cursor: Cursor) -> None:
    """Move a watcher's cursor on, or wait until it may move."""
    run = await _live_or_ended(core, run_id)
    if isinstance(run, RunResult):
        if not await cursor.read_stored(core.services.store):
            cursor.end(run)
        return
    await cursor.read_live(run.feed, core.services.store)
    if run.ending.done:
        await run.ending.wait()  # Raises if the run was given up.


async def history(core: Core, session: SessionKey) -> list[Message]:
    """A session's messages."""
    return await core.services.store.history(session)


async def ledger(core: Core, session: SessionKey) -> Chain:
    """A session's chain, once it has been checked."""
    stored = await core.services.store.chain(session)
    if damage := first_damage(stored):
        raise StoreError(f"In the ledger of session {str(session)!r}, {damage}.")
    return stored.read()


async def resume(core: Core, viewer: str | None) -> list[RunRequest]:
    """Wake each unfinished tree. One that cannot be woken is logged, and the others go on."""
    resumed = []
    for request in await core.services.store.unfinished_runs(viewer):
        try:
            await core.sessions.wake(request.root)
        except (UnknownAgent, StoreError) as error:
            _logger.warning("Run %s was not resumed: %s", request.id, error)
        else:
            resumed.append(request)
    return resumed


async def resume_session(core: Core, session: SessionKey, agent: Definition) -> list[RunRequest]:
    """Wake one tree."""
    return await core.sessions.resume(session, core.options.roster.cast(agent))


async def open_approvals(core: Core, viewer: str | None) -> list[OpenApproval]:
    """The requests that await an answer."""
    approvals = await core.services.store.approvals(viewer)
    return [approval for approval in approvals if not core.services.approvals.expired(approval)]


async def next_approval(core: Core, viewer: str | None) -> ApprovalRequest:
    """Wait for a request that nobody has been given."""
    return await core.services.approvals.next(viewer)


async def decide(core: Core, approval_id: str, viewer: str | None, decision: Decision) -> None:
    """Store a decision. Its run goes on now if this runtime has the agent, else when resumed."""
    approval = await core.services.store.approval(approval_id)
    if approval is None or not approval.run.session.visible_to(viewer):
        raise ApprovalClosed(approval_id)
    if core.options.roster.resumable(approval.run):
        await core.sessions.wake(approval.run.root)
    live = core.services.runs.get(approval.run.id)
    if core.services.approvals.expired(approval) or (live and live.cancel_reason):
        raise ApprovalClosed(approval_id)
    await core.services.approvals.decide(approval, decision).wait()
