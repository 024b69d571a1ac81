"""What a served tool says of its progress, on its way to a caller who may be slow."""

from collections import deque

import trio

from greenroom.actors._runtime.core import Core

_MAX_UNSENT = 64


class Progress:
    """A tool never waits for its caller, who misses the oldest texts if it falls behind."""

    def __init__(self) -> None:
        self.unsent: deque[str] = deque(maxlen=_MAX_UNSENT)
        self._reported = trio.Event()

    def report(self, text: str) -> None:
        """Add a text. This is called on the runtime's loop."""
        self.unsent.append(text)
        self._reported.set()

    async def wait_unsent(self, core: Core) -> None:
        """An operation for a `Link`, so that any loop can wait for a text."""
        if not self.unsent:
            self._reported = trio.Event()
            await self._reported.wait()
