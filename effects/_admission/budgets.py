"""Budgets for what tools cost."""

from collections.abc import Mapping
from typing import Protocol

from greenroom.kernel import Amounts


class Purse(Protocol):
    """Whatever a call's cost is counted against."""

    def reserve(self, cost: Amounts) -> str | None:
        """Count all of a cost, or none of it and name the axis that it does not fit."""

    def refund(self, cost: Amounts) -> None:
        """Give back what was reserved for a call that never started."""


class CostBudget:
    """Limits by axis, for calls made without an agent. An axis that is left out has the limit 0.

    `initial` is what has been spent already. Reaching a limit exactly is allowed.
    """

    def __init__(
        self, limits: Mapping[str, float], *, initial: Mapping[str, float] | None = None
    ) -> None:
        self._limits = Amounts(limits)
        self._spent = Amounts(initial)
        if axis := self._spent.axis_over(self._limits):
            raise ValueError(f"The initial spend of {axis!r} is over its limit.")

    @property
    def spent(self) -> Mapping[str, float]:
        """The totals so far, those of calls in flight included."""
        return self._spent

    def reserve(self, cost: Mapping[str, float]) -> str | None:
        """Count all of a cost, or none of it and name the axis that it does not fit."""
        total = self._spent + Amounts(cost)
        axis = total.axis_over(self._limits)
        if axis is None:
            self._spent = total
        return axis

    def refund(self, cost: Mapping[str, float]) -> None:
        """Give back what was reserved."""
        self._spent -= Amounts(cost)
