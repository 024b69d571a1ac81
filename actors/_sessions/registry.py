"""Finds each session's actor, loading the session and starting the actor if there is none."""

import math
from collections.abc import Iterator
from contextvars import Context, copy_context
from functools import partial
from typing import Literal, TypeAlias

import trio

from greenroom.actors._agents.roles import Role
from greenroom.actors._agents.roster import Roster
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
        # For runs that are woken. Those of whoever wakes one may be another tenant's.
        self._neutral_variables = copy_context()

    def __iter__(self) -> Iterator[SessionActor]:
        return iter(list(self._actors.values()))

    async def start(
        self, request: RunRequest, role: Role, deps: object, if_busy: IfBusy
    ) -> LiveRun | StoredRun:
        """Store and queue a run, or find the one that has its key. Waits if the queue is full."""
        self._check_deps(role)
        role.check_prices(request.limits)
        overdue = False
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
                # One whose time is up is let in, to be cancelled at once.
                if len(queued) >= _RUNS_PER_SESSION and not overdue:
                    with trio.move_on_after(self._seconds_left(request)) as waiting:
                        await queued[0].ending.wait()
                    overdue = waiting.cancelled_caught
                    continue
                run = self._live(request, role, copy_context(), deps)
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
            variables, deps = self._neutral_variables.copy(), self._roster.kept_deps(request)
            actor.enqueue(self._live(request, its_role, variables, deps))
        if actor.runs:
            self._attach_children(actor.runs[requests[0].id], session)
            self._launch(actor)
            self._cancel_what_must_not_go_on(actor)
        return actor

    def _cancel_what_must_not_go_on(self, actor: SessionActor) -> None:
        """A woken run may have been cancelled, or run out of time, with no ending stored."""
        self._services.runs.repeat_cancels(actor.key)
        runs = list(actor.runs.values())
        for position, run in enumerate(runs):
            if any(later.request.interrupts for later in runs[position + 1 :]):
                run.cancel(CancelReason.USER)
            elif not self._seconds_left(run.request):
                run.cancel(CancelReason.DEADLINE)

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
        role.check_prices(request.limits)
        return role

    def _live(self, request: RunRequest, role: Role, variables: Context, deps: object) -> LiveRun:
        run = LiveRun(request, role, Caller(variables, deps, self._deps), self._services.runs)
        if request.deadline is not None:
            run.alarm = trio.CancelScope()
            alarm = partial(_cancel_after, self._seconds_left(request), run, run.alarm)
            self._alarms.start_soon(request.id, alarm)
        return run

    def _seconds_left(self, request: RunRequest) -> float:
        deadline = math.inf if request.deadline is None else request.deadline
        return max(0.0, deadline - self._services.host.now())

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
        await trio.sleep(seconds)
        run.cancel(CancelReason.DEADLINE)
