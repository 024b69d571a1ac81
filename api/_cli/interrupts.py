"""Turns Ctrl-C into cancellation, so that it never lands in the middle of anyone's code."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

from greenroom._cli.status import Status

# Wrappers such as `timeout` deliver one Ctrl-C twice, which must not count as insisting.
_PATIENCE_SECONDS = 1.0


class Interrupts:
    """A Ctrl-C stays `pending` until it is cleared. Another one meanwhile ends the process."""

    def __init__(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        self._pressed_at: float | None = None
        self._scopes: set[trio.CancelScope] = set()

    @property
    def pending(self) -> bool:
        """Whether there is a Ctrl-C that has not been dealt with."""
        return self._pressed_at is not None

    def clear(self) -> None:
        """Note that the Ctrl-C has been dealt with."""
        self._pressed_at = None

    @contextmanager
    def scope(self) -> Iterator[trio.CancelScope]:
        """A cancel scope that is cancelled as soon as a Ctrl-C is pending."""
        with trio.CancelScope() as scope:
            self._scopes.add(scope)
            self._deliver()
            try:
                yield scope
            finally:
                self._scopes.remove(scope)

    def _deliver(self) -> None:
        if self.pending:
            for scope in self._scopes:
                scope.cancel()

    def _on_signal(self, number: int, frame: object) -> None:
        if self._pressed_at is None:
            self._pressed_at = time.monotonic()
            self._token.run_sync_soon(self._deliver)
        elif time.monotonic() - self._pressed_at > _PATIENCE_SECONDS:
            # A tool blocks the loop or will not finish cleaning up. The store survives a crash.
            with suppress(OSError):
                os.write(2, b"\nQuit without waiting for the run to stop.\n")
            os._exit(Status.INTERRUPTED)


@contextmanager
def catching_interrupts() -> Iterator[Interrupts]:
    """Take over Ctrl-C for the length of the block."""
    interrupts = Interrupts()
    # Not trio's signal receiver, which hears nothing while a tool blocks the loop.
    previous = signal.signal(signal.SIGINT, interrupts._on_signal)
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, previous)
