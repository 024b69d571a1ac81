"""What handles ask of a core, apart from starting a run and following it."""

import logging
from contextlib import suppress

from greenroom._logs import about
from greenroom.actors._agents.definition import Definition
from greenroom.actors._approvals.requests import ApprovalRequest, Decision
from greenroom.actors._errors import RuntimeClosed, UnknownAgent
from greenroom.actors._runtime.core import Core
from greenroom.effects._ledger.ledger import Chain
from greenroom.effects._ledger.verifying import first_damage
from greenroom.effects._stores.errors import ApprovalClosed, StoreError
from greenroom.effects._stores.records import NEVER, Inbox, OpenApproval, RunRequest, SessionKey
from greenroom.kernel import Message

_logger = logging.getLogger("greenroom")

WAITING_RUNS_RETURNED = 1000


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
    """Wake each tree that is due, now and from now on. One that cannot be woken is logged."""
    services, roster, adoption = core.services, core.options.roster, core.steward.adoption
    for role in roster.listed():
        core.sessions.casting.check_deps(role)
    # Read first, since one that is woken may end before the last has been.
    oldest = await services.store.unfinished_runs(viewer, limit=WAITING_RUNS_RETURNED)
    await services.owners.beat().wait()
    await services.owners.others()
    adoption.viewers[viewer] = None
    woken = await adoption.take_due(viewer)
    core.steward.wake()
    resumed = {}
    for request in oldest:
        if not core.sessions.casting.can_play(request):
            _logger.warning(
                "Run %s was not resumed: agent %r is not in agents=.",
                request.id,
                request.path[0],
                extra=about(request.session.id, request.id),
            )
        elif not adoption.is_resting(request.root):
            resumed[request.id] = request
    return list((resumed | {request.id: request for request in woken}).values())


async def resume_session(core: Core, session: SessionKey, agent: Definition) -> list[RunRequest]:
    """Wake one tree."""
    found = await core.sessions.wake(session, core.options.roster.cast(agent))
    if isinstance(found, Inbox):
        return list(found.runs)
    return [run.request for run in found.runs.values()]


async def open_approvals(core: Core, viewer: str | None) -> list[OpenApproval]:
    """The requests that await an answer."""
    approvals = await core.services.store.approvals(viewer, after=0, limit=NEVER)
    return [approval for approval in approvals if not core.services.approvals.expired(approval)]


async def next_approval(core: Core, viewer: str | None) -> ApprovalRequest:
    """Wait for a request that nobody has been given."""
    return await core.requests.next(viewer)


async def decide(core: Core, approval_id: str, viewer: str | None, decision: Decision) -> None:
    """Store a decision. Its run goes on here if it is free and this runtime has the agent."""
    services = core.services
    approval = await services.store.approval(approval_id)
    if approval is None or not approval.run.session.visible_to(viewer):
        raise ApprovalClosed(approval_id)
    decision._check_level(approval)
    await _wake_if_ours(core, approval.run)  # It may turn out to be cancelled, or out of time.
    if actor := core.sessions.actor_of(approval.run.root):
        await actor.read_inbox()  # An unmount from elsewhere that came first must act first.
    if not services.approvals.is_open(approval):
        raise ApprovalClosed(approval_id)
    await services.approvals.decide(approval, decision).wait()
    with suppress(RuntimeClosed):
        await _wake_if_ours(core, approval.run)


async def _wake_if_ours(core: Core, run: RunRequest) -> None:
    if core.sessions.casting.can_play(run):
        try:
            await core.sessions.wake(run.root)
        except (UnknownAgent, StoreError) as error:
            _logger.warning(
                "Session %r was not resumed: %s", str(run.root), error, extra=about(run.root.id)
            )
