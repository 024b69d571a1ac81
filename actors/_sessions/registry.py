"""Finds each session's actor, loading the session and starting the actor if there is none."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, TypeAlias

import trio

from greenroom.actors._agents.roster import Role, Roster
from greenroom.actors._errors import RuntimeClosed, SessionBusy, UnknownAgent
from greenroom.actors._runs.caller import Caller, DepsFactory
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions.actor import SessionActor
from greenroom.actors._sessions.children import live_child
from greenroom.actors._sessions.idle import IdleSessions
from greenroom.actors._sessions.recovery import Recovered, recover
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.errors import DuplicateKey
from greenroom.effects._stores.records import RunRequest, SessionKey, StoredRun
from greenroom.kernel import CancelReason, SpawnChild
from greenroom.supervision import Pool

IfBusy: TypeAlias = Literal["queue", "reject", "interrupt"]

_RUNS_PER_SESSION = 64


class Sessions:
    """The root sessions that have work. There is never more than one actor for each."""

    def __init__(
        self, services: Services, roster: Roster, deps: DepsFactory | None, pool: Pool, alarms: Pool
    ) -> None:
        self._services = services
        self._roster = roster
        self._deps = deps
        self._pool = pool
        self._alarms = alarms
        self._actors: dict[SessionKey, SessionActor] = {}
        self._loading: dict[SessionKey, trio.Event] = {}
        self._idle = IdleSessions(services.store)
        self._emptied = trio.Event()
        self._closed = False

    def __iter__(self) -> Iterator[SessionActor]:
        return iter(list(self._actors.values()))

    async def start(
        self, request: RunRequest, role: Role, deps: object, if_busy: IfBusy
    ) -> LiveRun | StoredRun:
        """Store and queue a run, or find the one that has its key. Waits if the queue is full."""
        self._check_deps(role)
        while True:
            if first := await self._stored_with_key(request):
                if first.result is None:
                    await self._actor(request.session, role)  # It may be an earlier runtime's.
                return first
            actor = await self._actor(request.session, role)
            queued = list(actor.runs.values())
            run = next((r for r in queued if request.key and r.request.key == request.key), None)
            if run is None:
                _apply_policy(if_busy, queued)
                if len(queued) >= _RUNS_PER_SESSION:
                    await queued[0].ending.wait()
                    continue
                run = self._live(request, role, deps)
                actor.submit(run)
                self._launch(actor)
            try:
                if run.stored is not None:
                    await run.stored.wait()
            except DuplicateKey:
                continue  # The first run came and went while this one was on its way.
            return run

    async def wake(self, root: SessionKey, *, cancelling: str | None = None) -> LiveRun | None:
        """Resume a tree if it is not live, and give the run in progress, if it has one.

        The run `cancelling` needs no agent, since the caller cancels it before it can act.
        """
        actor = await self._actor(root, None, cancelling)
        return next(iter(actor.runs.values()), None)

    async def resume(self, root: SessionKey, role: Role) -> list[RunRequest]:
        """Wake one session with the agent of its handle, and give its unfinished runs."""
        actor = await self._actor(root, role)
        return [run.request for run in actor.runs.values()]

    def close(self) -> None:
        """Take no more runs."""
        self._closed = True

    async def wait_empty(self) -> None:
        """Wait until no actor is left."""
        while self._actors:
            self._emptied = trio.Event()
            await self._emptied.wait()

    async def _stored_with_key(self, request: RunRequest) -> StoredRun | None:
        if request.key is None:
            return None
        return await self._services.store.run_by_key(request.session, request.key)

    async def _actor(
        self, key: SessionKey, role: Role | None, cancelling: str | None = None
    ) -> SessionActor:
        """The live actor, or a new one that the caller must use before its next checkpoint."""
        while key in self._loading:
            await self._loading[key].wait()
        self._check_open()
        if key in self._actors:
            return self._actors[key]
        self._loading[key] = trio.Event()
        try:
            log = await self._idle.take(key)
            session = Recovered(log) if log else await recover(key, self._services)
        finally:
            self._loading.pop(key).set()
        self._check_open()
        return self._revive(session, role, cancelling)

    def _revive(
        self, session: Recovered, role: Role | None, cancelling: str | None
    ) -> SessionActor:
        requests = session.runs
        cancelling_first = bool(requests) and requests[0].id == cancelling
        if cancelling_first and not all(map(self._roster.resumable, requests)):
            requests = requests[:1]  # The queue stays in the store, to be cancelled in turn.
        roles = [self._role_to_resume(request, role, cancelling) for request in requests]
        actor = SessionActor(session, self._services, self._forget)
        for request, its_role in zip(requests, roles, strict=True):
            actor.enqueue(self._live(request, its_role, self._roster.kept_deps(request)))
        if actor.runs:
            self._attach_children(actor.runs[requests[0].id], session)
            self._launch(actor)
        return actor

    def _attach_children(self, parent: LiveRun, session: Recovered) -> None:
        """Make the whole tree live at once, so that no decision or cancel can miss a child."""
        for effect_id, child in session.children.items():
            if isinstance(child, Recovered):
                spawn = session.log.kernel.pending[effect_id]
                assert isinstance(spawn, SpawnChild)
                run = live_child(parent, spawn, child.runs[0], self._services.runs)
                self._attach_children(run, child)

    def _role_to_resume(
        self, request: RunRequest, given: Role | None, cancelling: str | None
    ) -> Role:
        name = request.path[0]
        role = given if given and given.name == name else self._roster.resumable(request)
        if request.id == cancelling:
            return role or Role(name=name)
        if role is None:
            raise UnknownAgent(
                f"Session {str(request.session)!r} has an unfinished run of agent {name!r}. List "
                f"that agent in open_runtime(agents=...), or cancel run {request.id!r}."
            )
        self._check_deps(role)
        return role

    def _live(self, request: RunRequest, role: Role, deps: object) -> LiveRun:
        run = LiveRun(request, role, Caller(deps, self._deps), self._services.runs)
        if run.deadline is not None:
            run.alarm = trio.CancelScope()
            seconds_left = run.deadline - self._services.host.now()
            self._alarms.start_soon(
                request.id, partial(_cancel_after, seconds_left, run, run.alarm)
            )
        return run

    def _launch(self, actor: SessionActor) -> None:
        if actor.key not in self._actors:
            self._actors[actor.key] = actor
            self._pool.start_soon(f"session {actor.key}", actor.serve, on_give_up=actor.give_up)

    def _forget(self, actor: SessionActor) -> None:
        self._actors.pop(actor.key, None)
        if actor.idle_log is not None:
            self._idle.keep(actor.idle_log)
        if not self._actors:
            self._emptied.set()

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeClosed

    def _check_deps(self, role: Role) -> None:
        if role.needs_deps and self._services.store.durable and self._deps is None:
            raise ValueError(
                f"Agent {role.name!r} has a tool that needs deps, and a run that wakes after a "
                "restart has no caller to give them. Pass open_runtime(deps=fn), where "
                "fn(tenant, metadata) builds them."
            )


def _apply_policy(if_busy: IfBusy, queued: list[LiveRun]) -> None:
    if queued and if_busy == "reject":
        busy = queued[0].request
        raise SessionBusy(
            f"Session {busy.session.id!r} is busy with run {busy.id!r}. Wait for it, or pass "
            'if_busy="queue" or "interrupt".'
        )
    if if_busy == "interrupt":
        for run in queued:
            run.cancel(CancelReason.USER)


async def _cancel_after(seconds: float, run: LiveRun, alarm: trio.CancelScope) -> None:
    with alarm:
        await trio.sleep(max(0.0, seconds))
        run.cancel(CancelReason.DEADLINE)
