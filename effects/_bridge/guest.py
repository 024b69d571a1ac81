"""The trio run that takes turns with a thread's asyncio loop, for as long as anyone uses it."""

import asyncio
import contextvars
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Protocol

import trio

from greenroom.effects._bridge.waiting import outlast

_this_thread = threading.local()


class Visitor(Protocol):
    """A call from asyncio, which keeps the guest running."""

    loop: asyncio.AbstractEventLoop

    def cancel(self) -> None:
        """Its loop has been closed, so nobody waits for it."""

    def end(self, error: BaseException | None) -> None:
        """trio itself has failed."""


def present_guest() -> "Guest | None":
    """That of this thread."""
    guest: Guest | None = getattr(_this_thread, "guest", None)
    return guest


@contextmanager
def being_the_guest(guest: Any) -> Iterator[None]:
    """For the simulator, whose trio run shares a thread with a loop in a way of its own."""
    _this_thread.guest = guest
    try:
        yield
    finally:
        _this_thread.guest = None


class Guest:
    """A thread can have one trio run, so all its runtimes share it.

    The thread may have several loops in turn, as under pytest-asyncio. Each step of trio is offered
    to all that have visitors, and taken by the one that is running.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.is_leaving = False
        self._visitors: dict[asyncio.AbstractEventLoop, set[Visitor]] = {loop: set()}
        self._step: Callable[[], object] | None = None
        self._offered_to: set[asyncio.AbstractEventLoop] = set()
        self._farewells: list[asyncio.Event] = []
        self._stay = trio.CancelScope()
        self._variables = contextvars.Context()
        self._ctrl_c = _CtrlC()
        loops_hooks = sys.get_asyncgen_hooks()
        self._variables.run(
            trio.lowlevel.start_guest_run,
            self._idle,
            run_sync_soon_threadsafe=self._offer_from_a_thread,
            run_sync_soon_not_threadsafe=self._offer,
            done_callback=self._note_gone,
            host_uses_signal_set_wakeup_fd=True,
        )
        # A loop sets its own hooks whenever it starts, so trio's are in place only for its steps.
        self._hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(*loops_hooks)
        self.token = trio.lowlevel.current_trio_token()
        _this_thread.guest = self

    def admit(self, visitor: Visitor) -> None:
        """Stay until `dismiss`."""
        self._visitors_on(visitor.loop).add(visitor)

    async def dismiss(self, visitor: Visitor) -> None:
        """The last visitor waits for trio to end, so that its loop can then be closed."""
        self._visitors[visitor.loop].discard(visitor)
        if not self.is_leaving and not any(self._visitors.values()):
            self.is_leaving = True
            self._stay.cancel()
            await self.wait_gone()

    async def wait_gone(self) -> None:
        """Help it through its last steps."""
        self._visitors_on(asyncio.get_running_loop())
        self._farewells.append(gone := asyncio.Event())
        await outlast(gone)

    def _visitors_on(self, loop: asyncio.AbstractEventLoop) -> set[Visitor]:
        if loop not in self._visitors:
            self._forget_closed_loops()
            self._visitors[loop] = set()
            self._offered_to.add(loop)
            loop.call_soon(self._take_step, loop, context=self._variables)
        return self._visitors[loop]

    def _forget_closed_loops(self) -> None:
        for loop in [each for each in self._visitors if each.is_closed()]:
            self._offered_to.discard(loop)
            for visitor in self._visitors.pop(loop):
                visitor.cancel()

    async def _idle(self) -> None:
        with self._stay:
            await trio.sleep_forever()

    def _offer_from_a_thread(self, step: Callable[[], object]) -> None:
        self._offer(step, from_a_thread=True)

    def _offer(self, step: Callable[[], object], *, from_a_thread: bool = False) -> None:
        self._step = step
        for loop in list(self._visitors):
            if loop not in self._offered_to:
                self._offered_to.add(loop)
                soon = loop.call_soon_threadsafe if from_a_thread else loop.call_soon
                with suppress(RuntimeError):  # It is closed.
                    soon(self._take_step, loop, context=self._variables)

    def _take_step(self, loop: asyncio.AbstractEventLoop) -> None:
        self._offered_to.discard(loop)
        if (step := self._step) is None:
            return
        self._step = None
        loops_hooks = sys.get_asyncgen_hooks()
        with self._ctrl_c:
            sys.set_asyncgen_hooks(*self._hooks)
            try:
                step()
            finally:
                sys.set_asyncgen_hooks(*loops_hooks)

    def _note_gone(self, outcome: Any) -> None:
        _this_thread.guest = None
        self.is_leaving = True
        self._ctrl_c.give_back()
        for visitors in self._visitors.values():
            for visitor in visitors:
                visitor.end(getattr(outcome, "error", None))
        for gone in self._farewells:
            with suppress(RuntimeError):  # Its loop is closed.
                gone.set()


class _CtrlC:
    """Keeps Ctrl-C the loop's, and holds it back inside `with`, where it would break trio.

    trio takes over Python's default handler, and leaves any other alone.
    """

    def __init__(self) -> None:
        self._is_held_back = self._has_come = False
        self._replace(signal.default_int_handler, self._handle)

    def give_back(self) -> None:
        self._replace(self._handle, signal.default_int_handler)

    def _replace(self, old: object, new: Callable[[int, FrameType | None], object]) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) == old:
            signal.signal(signal.SIGINT, new)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if not self._is_held_back or self._has_come:  # A second one breaks a step that is stuck.
            raise KeyboardInterrupt
        self._has_come = True

    def __enter__(self) -> None:
        self._is_held_back = True

    def __exit__(self, *exception: object) -> None:
        self._is_held_back = False
        if self._has_come:
            self._has_come = False
            raise KeyboardInterrupt
