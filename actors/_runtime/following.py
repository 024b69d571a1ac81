"""Follows a run wherever it is: live here, unloaded, or with another runtime."""

import math
from contextlib import suppress

import trio

from greenroom.actors._errors import RunNotFound, RuntimeClosed, UnknownAgent, Unloaded
from greenroom.actors._ownership.steward import POLL_SECONDS
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.outcome import Outcome, outcome_of
from greenroom.actors._runtime.core import Core
from greenroom.actors._watching.cursor import Cursor
from greenroom.effects._stores.errors import LeaseLost, StoreError, StoreUnavailable
from greenroom.effects._stores.records import NEVER, Inbox, RunRequest, StoredRun, Tree
from greenroom.effects._stores.writes import Cancel
from greenroom.kernel import CancelReason, RunResult

# An erased tree rings no bell, so those who follow a run in a shared store look now and then.
_LONGEST_SILENCE_SECONDS = 30.0
# About as long as the journal tries, so a caller lasts as long whether or not its run is loaded.
_PAUSES_IN_AN_OUTAGE = (0.1, 0.4, 1.5, *[2.0] * 10)


async def find_run(core: Core, run_id: str, viewer: str | None = None) -> StoredRun:
    """The run with this id. Another tenant's is not found."""
    live = core.services.runs.get(run_id)
    run = StoredRun(live.request) if live else await core.services.store.run(run_id)
    if run is None or not run.request.session.visible_to(viewer):
        raise RunNotFound(f"There is no run {run_id!r} here. Check the id, tenant and store.")
    return run


async def wait(core: Core, request: RunRequest, cancel: CancelReason | None = None) -> Outcome:
    """The run's outcome, after cancelling it if there is a reason."""
    while True:
        if cancel is not None:
            await _cancel(core, request, cancel)
        found = None
        while found is None:
            found = await _look(core, request)
        if isinstance(found, RunResult):
            return outcome_of(request.id, found)
        if cancel is not None:
            found.cancel(cancel)
        with suppress(Unloaded, LeaseLost):
            return await found.ending.wait()


async def _cancel(core: Core, request: RunRequest, reason: CancelReason) -> None:
    """A run that is not going on here is cancelled through its inbox."""
    services = core.services
    live = services.runs.get(request.id)
    if live is not None and not live.stopping:
        if live.children and services.store.durable:
            # Their endings are stored first. After a crash, the run must not go on without them.
            services.journal.submit(Cancel(request.id, reason))
        live.cancel(reason)
        return
    await services.journal.submit(Cancel(request.id, reason)).wait()
    if (live := services.runs.get(request.id)) is not None and live.stopping:
        live.cut_short(reason)


async def advance(core: Core, request: RunRequest, cursor: Cursor) -> None:
    """Move a watcher's cursor on, or wait until it may move."""
    store = core.services.store
    found = await _look(core, request, cursor)
    if isinstance(found, RunResult) and not await cursor.read_stored(store):
        cursor.end(found)
    elif isinstance(found, LiveRun):
        tab = core.services.treasury.tab_of(found)
        if tab and (wait := tab.news_for(cursor)):
            if not await cursor.read_stored(store, up_to=wait.id):
                cursor.ready.append(wait)
                tab.note_told(cursor, wait)
            return
        await cursor.read_live(found.feed, store)
        if found.ending.done:
            with suppress(Unloaded, LeaseLost):
                await found.ending.wait()  # Raises if the run was given up.


async def _look(
    core: Core, request: RunRequest, cursor: Cursor | None = None
) -> LiveRun | RunResult | None:
    """The run if it is live here, or its result. Else wait for a change, and give None."""
    for pause in _PAUSES_IN_AN_OUTAGE:
        with suppress(StoreUnavailable):
            return await _look_once(core, request, cursor)
        await trio.sleep(pause)
    return await _look_once(core, request, cursor)


async def _look_once(
    core: Core, request: RunRequest, cursor: Cursor | None
) -> LiveRun | RunResult | None:
    services, root = core.services, request.root
    if live := services.runs.get(request.id):
        return live
    with services.bells.listening(root) as changed:
        # The tree first: a run that has no result after that was unfinished then.
        tree = (await services.store.inbox(root)).tree
        result = (await find_run(core, request.id)).result
        if result is not None:
            core.sessions.casting.forget(root, request.id)
            return result
        if core.closed:
            raise RuntimeClosed
        if request.id in services.runs or changed.is_set():
            return None
        if cursor is not None and await cursor.read_stored(services.store):
            return None
        patience = await _prod(core, request, tree, is_watching=cursor is not None)
        if services.store.shared:
            patience = min(patience, _LONGEST_SILENCE_SECONDS)
        with trio.move_on_after(patience):
            await changed.wait()
    return None


async def _prod(core: Core, request: RunRequest, tree: Tree, *, is_watching: bool) -> float:
    """Get the tree moving if that is ours to do. Gives the seconds that it may be left alone."""
    services = core.services
    if core.sessions.closed:
        return math.inf  # A caller that was sent away during the grace would cancel its run.
    if (actor := core.sessions.actor_of(tree.root)) is not None:
        if request.parent_id is not None and services.placement is not None:
            return POLL_SECONDS  # It is a remote child, or is below one.
        await actor.read_inbox()
        return math.inf
    if tree.agent is None:
        raise StoreError(f"Run {request.id!r} has no ending, and its parent has ended without it.")
    if tree.owner not in (None, services.owners.id):
        # Another process's steps ring no bell here, and a child's ending is only a step.
        return POLL_SECONDS if is_watching or request.parent_id else math.inf
    due_ms = 0 if tree.owner or tree.due_ms is None else tree.due_ms
    can_answer = services.approvals.approver and core.sessions.casting.can_play(request)
    if due_ms > services.host.now_ms() and not can_answer:
        return (
            math.inf if due_ms == NEVER else max(0.0, due_ms / 1000 - services.host.now()) + 0.001
        )
    try:
        found = await core.sessions.wake(tree.root)
        if isinstance(found, Inbox) and found.tree.owner is None:
            return 1.0  # It is left to a worker of the cluster.
    except UnknownAgent:
        if not await services.owners.others():
            raise
        return 1.0  # One of them may have the agent.
    except RuntimeClosed:
        pass  # It began to close during the read.
    return 0.0
