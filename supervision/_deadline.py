"""Deadlines as values that can be handed down a tree of tasks."""

from __future__ import annotations

import math

import attrs
import trio

from greenroom.supervision._checks import check_seconds


@attrs.frozen
class Deadline:
    """The moment `at` on trio's clock. It means nothing outside the `trio.run` that made it."""

    at: float

    @staticmethod
    def after(seconds: float | None) -> Deadline:
        """`seconds` from now, or never for None. A negative number has already expired."""
        if seconds is None:
            return _NEVER
        if math.isnan(seconds):
            raise ValueError("seconds=nan: give a number of seconds, or None for no deadline.")
        return Deadline(trio.current_time() + seconds)

    @staticmethod
    def never() -> Deadline:
        """The deadline that does not come."""
        return _NEVER

    @property
    def remaining(self) -> float:
        """The seconds left: 0 once expired, infinity for never."""
        if self.at == math.inf:
            return math.inf
        return max(0.0, self.at - trio.current_time())

    @property
    def expired(self) -> bool:
        """Whether the moment has come."""
        return self.remaining == 0

    def earliest(self, other: Deadline) -> Deadline:
        """Whichever of the two comes first."""
        return self if self.at <= other.at else other

    def less(self, reserve: float) -> Deadline:
        """A deadline for a child, which leaves its parent `reserve` seconds to finish in."""
        check_seconds("reserve", reserve)
        return self if self.at == math.inf else Deadline(self.at - reserve)

    def scope(self) -> trio.CancelScope:
        """A new scope that is cancelled at this deadline, like `trio.move_on_at`."""
        return trio.CancelScope(deadline=self.at)


_NEVER = Deadline(math.inf)


def cleanup_scope(seconds: float) -> trio.CancelScope:
    """A scope in which a cancelled task can still await, for at most `seconds`."""
    check_seconds("seconds", seconds)
    return trio.CancelScope(relative_deadline=seconds, shield=True)
