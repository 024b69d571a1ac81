"""A meter cannot be shared between processes, so a remote child is lent a part of what is left."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakSet

from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions.recovery import Recovered
from greenroom.kernel import Amounts, Limits, Usage
from greenroom.kernel._values.budgets import ONE_SUB_AGENT, without_closing_call

_borrowers: WeakSet[LiveRun] = WeakSet()


class Loan:
    """What stands on a parent's meter for one child: all that it has used, and what it may."""

    def __init__(self, child: LiveRun, session: Recovered) -> None:
        assert child.parent is not None
        self._child = child
        self._meter = child.parent.meter
        self._charged = Usage()
        self.settle(_stored_usage(session))

    def settle(self, used: Usage) -> None:
        """Put what the child has used in all its lives in place of what it was lent."""
        self._meter.take_back(self._charged)
        self._meter.charge(used)
        self._charged = used

    def extend(self) -> Limits:
        """Lend the child its part. Gives the limits of all its lives together."""
        meters, ways = self._meter.readings(), _claimants(self._child)
        _borrowers.add(self._child)

        def left(name: str) -> Any:
            bounds = ((getattr(limits, name), getattr(used, name) or 0) for limits, used in meters)
            return min((limit - used for limit, used in bounds if limit is not None), default=None)

        def count(name: str, *, held_back: int = 0) -> int | None:
            """Rounded up, so that the last few go to somebody."""
            return (
                None if left(name) is None else max(0, (left(name) - held_back + ways - 1) // ways)
            )

        tokens = count("tokens")
        cost = None if left("cost") is None else max(0, left("cost")) / ways
        model_calls = count("model_calls", held_back=1)  # For the ancestor's closing call.
        tool_calls, sub_agents = count("tool_calls"), count("sub_agents")
        spend = _part_of_spend(meters, ways)
        lent = Usage(
            input_tokens=tokens or 0,
            model_calls=model_calls or 0,
            tool_calls=tool_calls or 0,
            sub_agents=sub_agents or 0,
            cost=cost,
            spend=spend or Amounts(),
        )
        self.settle(total := self._charged + lent)
        limits = Limits(
            tokens=None if tokens is None else total.tokens,
            model_calls=None if model_calls is None else total.model_calls,
            tool_calls=None if tool_calls is None else total.tool_calls,
            sub_agents=None if sub_agents is None else total.sub_agents,
            cost=None if cost is None else total.cost,
            spend=None if spend is None else total.spend,
        )
        return without_closing_call(limits)


def _claimants(child: LiveRun) -> int:
    """The child, and the sub-agents beside it and its ancestors that have no part of their own."""
    count, run = 1, child
    while run.parent is not None:
        others = (each for each in run.parent.children.values() if each is not run)
        count += sum(each not in _borrowers for each in others)
        run = run.parent
    return count


def _part_of_spend(meters: Iterable[tuple[Limits, Usage]], ways: int) -> Amounts | None:
    left = [limits.spend - used.spend for limits, used in meters if limits.spend is not None]
    if not left:
        return None
    return Amounts({axis: min(each.get(axis, 0) for each in left) / ways for axis in left[0]})


def _stored_usage(session: Recovered) -> Usage:
    """A kernel counts a child only when it has heard of its ending."""
    used = session.log.kernel.usage
    for child in session.children.values():
        used += ONE_SUB_AGENT
        used += _stored_usage(child) if isinstance(child, Recovered) else child.usage
    return used
