"""The budgets that the runs of a tree share."""

from attrs import asdict, evolve

from greenroom.kernel import Amounts, Budget, Limits, Usage
from greenroom.kernel._values.budgets import (
    NOTHING_USED,
    ONE_MODEL_CALL,
    ONE_SUB_AGENT,
    ONE_TOOL_CALL,
    budget_against_model_call,
)


class Meter:
    """Counts what one run and its descendants use, while they use it.

    A kernel learns of a child's use only when the child ends, so siblings could each spend the
    whole budget. Jobs therefore reserve here, against their own run and every ancestor.
    """

    __slots__ = ("_ancestors", "_limited", "_limits", "_used", "counts")

    def __init__(self, limits: Limits, parent: "Meter | None") -> None:
        self._limits = limits
        self._used = NOTHING_USED
        counts = (limits.tokens, limits.model_calls, limits.tool_calls, limits.sub_agents)
        shared = (*counts, limits.cost, limits.spend)
        self._limited = shared != (None,) * len(shared)
        self._ancestors: tuple[Meter, ...] = parent._binding() if parent else ()
        self.counts = self._limited or bool(self._ancestors)
        """Whether any limit depends on what is charged."""

    def _binding(self) -> "tuple[Meter, ...]":
        """The meters that have a limit. In a tree without one, nothing is counted."""
        return (self, *self._ancestors) if self._limited else self._ancestors

    @property
    def used(self) -> Usage:
        """What it has counted, which is nothing unless it has a limit."""
        return self._used

    def readings(self) -> list[tuple[Limits, Usage]]:
        """Each limit that binds the run, and what has been counted against it."""
        return [(meter._limits, meter._used) for meter in self._binding()]

    def take_back(self, usage: Usage) -> None:
        """Undo a charge."""
        fields = asdict(usage, filter=lambda _, value: isinstance(value, int | float))
        self.charge(Usage(**{name: -value for name, value in fields.items()}))
        self.refund(usage.spend)

    def charge(self, usage: Usage) -> None:
        """Count what has been used."""
        for meter in self._binding():
            meter._used += usage

    def reserve_model_call(self, *, closing: bool) -> Budget | None:
        """Count a model call, or name the budget that forbids it.

        To an ancestor, a child's closing call is an ordinary one.
        """
        if not self.counts:
            return None
        for meter in self._binding():
            own_closing = closing and meter is self
            if spent := budget_against_model_call(meter._limits, meter._used, closing=own_closing):
                return spent
        self.charge(ONE_MODEL_CALL)
        return None

    def reserve_tool_call(self) -> bool:
        """Count a tool call if it fits, and say whether it did."""
        if not self.counts:
            return True
        for meter in self._binding():
            allowed = meter._limits.tool_calls
            if allowed is not None and meter._used.tool_calls >= allowed:
                return False
        self.charge(ONE_TOOL_CALL)
        return True

    def reserve_sub_agent(self) -> bool:
        """Count a sub-agent if it fits, and say whether it did."""
        for meter in self._binding():
            allowed = meter._limits.sub_agents
            if allowed is not None and meter._used.sub_agents >= allowed:
                return False
        self.charge(ONE_SUB_AGENT)
        return True

    def refund_tool_call(self) -> None:
        """Take back the count of a call that never started."""
        self.charge(Usage(tool_calls=-1))

    def reserve(self, cost: Amounts) -> str | None:
        """Count a tool's cost, or name the axis that it does not fit."""
        for meter in self._binding():
            allowed = meter._limits.spend
            if allowed is not None and (axis := (meter._used.spend + cost).axis_over(allowed)):
                return axis
        self.charge(Usage(spend=cost))
        return None

    def refund(self, cost: Amounts) -> None:
        """Give back the cost of a call that never started."""
        for meter in self._binding():
            meter._used = evolve(meter._used, spend=meter._used.spend - cost)
