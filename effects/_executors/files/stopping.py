"""Blocking work that stops when its caller is cancelled."""

import threading
from collections.abc import Callable
from typing import TypeVar

from greenroom.effects._host import Host
from greenroom.supervision import cleanup_scope

T = TypeVar("T")

_WIND_UP_SECONDS = 10


class Stopped(Exception):
    """Unwinds a thread whose result nobody wants."""


class Stop:
    """A request to stop, which a thread looks at between its steps."""

    def __init__(self) -> None:
        self._requested = threading.Event()

    def request(self) -> None:
        """Make every check from now on raise."""
        self._requested.set()

    def check(self, *, wait: float = 0) -> None:
        """Raises `Stopped` if that has been requested, or is within `wait` seconds."""
        if self._requested.wait(wait) if wait else self._requested.is_set():
            raise Stopped


async def call_stoppable(host: Host, function: Callable[[Stop], T]) -> T:
    """Run `function` in a thread. A cancel stops it, and waits until it has cleaned up."""
    stop = Stop()
    running = threading.Lock()

    def run() -> T:
        with running:
            # A thread that starts only after the cancel is waited for by nobody.
            stop.check()
            return function(stop)

    def wait_for_end() -> None:
        if running.acquire(timeout=_WIND_UP_SECONDS):
            running.release()

    try:
        return await host.call_blocking(run)
    finally:
        stop.request()
        if running.locked():
            with cleanup_scope(_WIND_UP_SECONDS):
                await host.call_blocking(wait_for_end)
