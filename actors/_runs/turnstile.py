"""Keeps a tree of many children from slowing every other session.

trio runs each task that is ready before it runs any again, and a turn takes several such passes.
With a thousand children ready in each, a neighbour's turn would wait for thousands of theirs.
"""

import trio

WIDTH = 4
"""How many runs of a crowded tree go on in one pass, and how many children each may start."""
_CROWD = 32


class Turnstile:
    """Shared by the runs of a tree, of which `children` are live below its root."""

    __slots__ = ("_places", "children")

    def __init__(self) -> None:
        self.children = 0
        self._places = trio.Semaphore(WIDTH)

    @property
    def is_crowded(self) -> bool:
        """A smaller tree is spared the wait."""
        return self.children > _CROWD

    async def pass_through(self) -> None:
        """Wait for a place, in order of arrival. Taking one yields, so it is held for one pass."""
        await self._places.acquire()
        self._places.release()
