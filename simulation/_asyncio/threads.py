"""Notices asyncio code that hands work to a thread of its own, as some database drivers do."""

import threading
from weakref import WeakSet

_SECONDS_TO_ANSWER = 0.5

# One may still answer after its simulation has ended, which is not the fault of the next.
_blamed: WeakSet[threading.Thread] = WeakSet()


class ThreadWatch:
    """Made in the thread of a simulation, as that begins."""

    def __init__(self) -> None:
        self._home = threading.current_thread()
        self._known = set(threading.enumerate())
        self._called = threading.Event()

    def is_at_home(self) -> bool:
        """Whether the caller is the simulation. If not, that is remembered."""
        caller = threading.current_thread()
        if caller is not self._home and caller not in _blamed:
            _blamed.add(caller)
            self._called.set()
        return caller is self._home

    def has_met_one(self) -> bool:
        """Whether a thread has called the loop. A new one is given a moment of real time to."""
        if new := set(threading.enumerate()) - self._known:
            self._known |= new
            self._called.wait(_SECONDS_TO_ANSWER)
        return self._called.is_set()
