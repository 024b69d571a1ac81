"""The supervisor for a fixed, ordered list of children.

Each life of a child is one task in a shielded scope, so that only the supervisor decides when
it is cancelled. As a life ends, its task notes what should follow: who must stop, and when they
may start again. The supervisor's own task then acts on those notes. It never waits for a
back-off or a start, so a slow child does not delay the restart of an independent one.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from typing import Any

import attrs
import trio

from greenroom.supervision._checks import check_seconds
from greenroom.supervision._crashes import catch_crash, crash_from_kill, logger
from greenroom.supervision._errors import TooManyRestarts
from greenroom.supervision._mailbox import Mailbox
from greenroom.supervision._policy import (
    DEFAULT_POLICY,
    Allowance,
    Restart,
    RestartPolicy,
    Strategy,
)
from greenroom.supervision._pool import Pool
from greenroom.supervision._statistics import ActorState, ActorStatistics


@attrs.frozen
class Child:
    """How to run one child of a `Supervisor`.

    `run` is an async callable that needs no arguments, or a `Supervisor` or `Pool`. If it has a
    `task_status` parameter, the next child starts once it has called `task_status.started()`.
    When the child is cancelled, its supervisor waits `shutdown` seconds for it before stopping
    the next. `mailbox` shows in statistics, and is closed when the child is gone for good.
    """

    name: str
    run: Callable[..., Awaitable[object]] | Supervisor | Pool
    restart: Restart = attrs.field(default=Restart.PERMANENT, converter=Restart, kw_only=True)
    shutdown: float = attrs.field(default=5.0, kw_only=True)
    mailbox: Mailbox[Any] | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_seconds("shutdown", self.shutdown)
        if not (callable(self.run) or isinstance(self.run, Supervisor | Pool)):
            raise TypeError(
                f"Child {self.name!r} cannot run a {type(self.run).__name__}: give an async "
                "function without calling it, a Supervisor or a Pool."
            )


class Supervisor:
    """Starts `children` in order, restarts them as they end, and stops them in reverse.

    All the children share one allowance of restarts, set by `policy`.
    """

    def __init__(
        self,
        name: str,
        children: Iterable[Child],
        *,
        strategy: Strategy = Strategy.ONE_FOR_ONE,
        policy: RestartPolicy = DEFAULT_POLICY,
    ) -> None:
        self.name = name
        self._strategy = Strategy(strategy)
        self._policy = policy
        self._slots = [_Slot(child) for child in children]
        self._state = ActorState.STOPPED
        self._allowance = Allowance(policy)
        self._failure: TooManyRestarts | None = None
        self._changed = trio.Event()

        names: set[str] = set()
        for slot in self._slots:
            if slot.child.name in names:
                raise ValueError(
                    f"Supervisor {name!r} has two children called {slot.child.name!r}: rename one."
                )
            names.add(slot.child.name)

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Supervise until cancelled. `nursery.start` returns when every child has started.

        Raises `TooManyRestarts` past the policy's limit. However this ends, every child has
        ended and the children's mailboxes are closed.
        """
        await self._run(task_status=task_status, has_parent=False)

    def kill(self, name: str) -> bool:
        """Cancel the child called `name`, as a crash. Returns whether it was running.

        Raises KeyError if there is no such child.
        """
        for slot in self._slots:
            if slot.child.name == name:
                if slot.state not in (ActorState.STARTING, ActorState.RUNNING):
                    return False
                slot.scope.cancel()
                return True
        names = [slot.child.name for slot in self._slots]
        raise KeyError(f"Supervisor {self.name!r} has no child {name!r}, only {names}.")

    def statistics(self) -> ActorStatistics:
        """The supervisor and everything beneath it."""
        children = tuple(slot.statistics() for slot in self._slots)
        return ActorStatistics(self.name, self._state, children=children)

    async def _run(self, *, task_status: trio.TaskStatus[None], has_parent: bool = True) -> None:
        if self._state is not ActorState.STOPPED:
            raise RuntimeError(f"Supervisor {self.name!r} is already running.")
        self._state = ActorState.STARTING
        self._slots = [_Slot(slot.child) for slot in self._slots]
        self._allowance = Allowance(self._policy)
        self._failure = None
        try:
            async with trio.open_nursery() as nursery:
                try:
                    failure = await self._supervise(nursery, task_status)
                finally:
                    self._state = ActorState.STOPPING
                    # A parent may run us again, and knows when the mailboxes can be closed.
                    if not has_parent:
                        self._retire_children()
                    await self._stop_children()
        finally:
            self._state = ActorState.STOPPED
            for slot in self._slots:
                slot.state = ActorState.STOPPED
        # Outside the nursery, which would wrap it in a group.
        raise failure

    async def _supervise(
        self, nursery: trio.Nursery, task_status: trio.TaskStatus[None]
    ) -> TooManyRestarts:
        while True:
            self._changed = trio.Event()
            for slot in reversed(self._slots):
                if slot.state is ActorState.STOPPING:
                    await slot.stop()
            await trio.lowlevel.checkpoint_if_cancelled()
            if self._failure is not None:
                return self._failure
            next_due = self._start_due_children(nursery)
            if self._state is ActorState.STARTING and all(slot.settled for slot in self._slots):
                self._state = ActorState.RUNNING
                task_status.started()
            with trio.move_on_at(next_due) if next_due < math.inf else nullcontext():
                await self._changed.wait()

    def _start_due_children(self, nursery: trio.Nursery) -> float:
        """Start the children whose turn has come, and return when the next back-off ends."""
        next_due = math.inf
        earlier_settled = True
        for slot in self._slots:
            independent = self._strategy is Strategy.ONE_FOR_ONE and slot.lives > 0
            if not slot.alive and not slot.retired and (earlier_settled or independent):
                if slot.due <= trio.current_time():
                    slot.begin_life()
                    nursery.start_soon(self._live, slot, name=slot.child.name)
                else:
                    next_due = min(next_due, slot.due)
            earlier_settled = earlier_settled and slot.settled
        return next_due

    async def _live(self, slot: _Slot) -> None:
        child = slot.child
        readiness = _Readiness(slot, lambda: self._changed.set())
        try:
            crash = await catch_crash(child.name, lambda: _call(child, readiness), slot.scope)
        finally:
            was_stopped = slot.state is ActorState.STOPPING
            slot.end_life()
            self._changed.set()

        returned = crash is None and not slot.scope.cancelled_caught
        if crash is None and not returned and not was_stopped:
            crash = crash_from_kill(child.name)
        if child.restart is Restart.TEMPORARY or (child.restart is Restart.TRANSIENT and returned):
            slot.retire()
        elif not slot.retired and self._state is not ActorState.STOPPING:
            slot.state = ActorState.RESTARTING
            if not was_stopped and self._failure is None:
                self._plan_restart(slot, crash)

    def _plan_restart(self, ended: _Slot, crash: Exception | None) -> None:
        backoff = self._allowance.spend()
        if backoff is None:
            self._failure = TooManyRestarts(self.name, ended.child.name)
            self._failure.__cause__ = crash
            return
        due = trio.current_time() + backoff
        for slot in self._restarted_with(ended):
            slot.due = due
            if slot.alive:
                slot.state = ActorState.STOPPING

    def _restarted_with(self, ended: _Slot) -> list[_Slot]:
        match self._strategy:
            case Strategy.ONE_FOR_ONE:
                return [ended]
            case Strategy.ONE_FOR_ALL:
                return self._slots
            case Strategy.REST_FOR_ONE:
                return self._slots[self._slots.index(ended) :]

    def _retire_children(self) -> None:
        for slot in self._slots:
            slot.retire()

    async def _stop_children(self) -> None:
        try:
            for slot in reversed(self._slots):
                await slot.stop()
        finally:
            # Ctrl-C passes through a shield, and nobody else can cancel the remaining children.
            for slot in self._slots:
                slot.scope.cancel()


class _Slot:
    """A child's place in one run of its supervisor, through all of its lives."""

    def __init__(self, child: Child) -> None:
        self.child = child
        self.state = ActorState.STOPPED
        self.lives = 0
        self.alive = False
        self.due = -math.inf
        # Whether it has no further life. A mailbox cannot be reopened by a later run.
        self.retired = child.mailbox is not None and child.mailbox.closed
        self.scope = trio.CancelScope()
        self._ended = trio.Event()
        self._overstayed = False

    @property
    def settled(self) -> bool:
        """Whether later children have nothing to wait for from this one."""
        return self.retired or self.state is ActorState.RUNNING

    def begin_life(self) -> None:
        self.state = ActorState.STARTING
        self.lives += 1
        self.alive = True
        self.scope = trio.CancelScope(shield=True)
        self._ended = trio.Event()
        self._overstayed = False

    def end_life(self) -> None:
        self.state = ActorState.STOPPED
        self.alive = False
        self._ended.set()
        if self.retired:
            self.retire()

    def retire(self) -> None:
        """Allow no further life, here or beneath. Each mailbox closes once its actor has ended."""
        self.retired = True
        if isinstance(self.child.run, Supervisor):
            self.child.run._retire_children()
        if not self.alive:
            self.state = ActorState.STOPPED
            if self.child.mailbox is not None:
                self.child.mailbox.close()

    async def stop(self) -> None:
        """Cancel the child and wait until it ends or its time is up, even if we are cancelled."""
        if not self.alive or self._overstayed:
            return
        self.state = ActorState.STOPPING
        self.scope.cancel()
        with trio.move_on_after(self.child.shutdown, shield=True):
            await self._ended.wait()
        if self.alive:
            self._overstayed = True
            logger.warning("%r did not stop within %s s", self.child.name, self.child.shutdown)

    def statistics(self) -> ActorStatistics:
        run, mailbox = self.child.run, self.child.mailbox
        return ActorStatistics(
            name=self.child.name,
            state=self.state,
            restarts=max(0, self.lives - 1),
            mailbox=None if mailbox is None else mailbox.statistics(),
            children=run.statistics().children if isinstance(run, Supervisor | Pool) else (),
        )


@attrs.frozen
class _Readiness:
    """A child's `task_status`. With `nursery.start`, the supervisor would be stuck waiting."""

    slot: _Slot
    wake_supervisor: Callable[[], None]

    def started(self, value: object = None) -> None:
        if self.slot.state is ActorState.STARTING:
            self.slot.state = ActorState.RUNNING
            self.wake_supervisor()


def _call(child: Child, readiness: _Readiness) -> Awaitable[object]:
    run = child.run
    if isinstance(run, Supervisor):
        return run._run(task_status=readiness)
    if isinstance(run, Pool):
        return run.run(task_status=readiness)
    if "task_status" in inspect.signature(run).parameters:
        return run(task_status=readiness)
    readiness.started()
    return run()
