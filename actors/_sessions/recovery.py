"""Reads a tree of sessions back from the store, and works out what its last life left open."""

from attrs import Factory, evolve, frozen

from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import (
    Inbox,
    Lease,
    RunRequest,
    SessionKey,
    StoredSession,
    derived_id,
    intent_id,
)
from greenroom.kernel import ExecuteTool, RunResult, SpawnChild

PATCH = "patch"
"""The `code` of the message that follows a worktree child's ending with its changes."""


@frozen
class Recovered:
    """A session, with what is known of its pending effects. The run in progress heads its runs.

    `started` are the effects of the tool calls that had begun, and whose outcome is unknown.
    `children` are those that exist, by effect id: still running, or with their result.
    """

    log: SessionLog
    inbox: Inbox
    started: tuple[str, ...] = ()
    children: dict[str, "Recovered | RunResult"] = Factory(dict)

    @property
    def runs(self) -> tuple[RunRequest, ...]:
        """Those that have not ended."""
        return self.inbox.runs


async def recover(
    key: SessionKey,
    services: Services,
    lease: Lease | None = None,
    *,
    stored: StoredSession | None = None,
) -> Recovered:
    """Load a session and its descendants, by default for the next lease. Raises `StoreError`."""
    stored = stored or await services.store.load(key)
    lease = lease or Lease(key, stored.inbox.tree.epoch + 1, services.owners.id)
    log = SessionLog(key, stored, lease, services)
    run_id = log.kernel.run_id
    if run_id is None:
        return Recovered(log, stored.inbox)

    started = []
    children: dict[str, Recovered | RunResult] = {}
    for effect in list(log.kernel.pending.values()):
        if isinstance(effect, ExecuteTool):
            if intent_id(effect.call.id, of_effect=effect.effect is not None) in stored.intents:
                started.append(effect.id)
        elif isinstance(effect, SpawnChild):
            child = await services.store.run(derived_id("run", run_id, effect.id))
            if child is not None and child.request.root != lease.root:
                raise StoreError(
                    f"The id of a sub-agent of {str(key)!r} is taken by another session."
                )
            if child is not None:
                session = child.request.session
                result = child.result
                if result is not None and effect.terms.isolation == "worktree":
                    result = evolve(result, patch=await _stored_patch(session, services))
                children[effect.id] = result or await recover(session, services, lease)
    runs = tuple(sorted(stored.inbox.runs, key=lambda run: run.id != run_id))
    return Recovered(log, evolve(stored.inbox, runs=runs), tuple(started), children)


async def _stored_patch(session: SessionKey, services: Services) -> str:
    last = (await services.store.history(session))[-1:]
    return "".join(message.text for message in last if message.code == PATCH)
