"""Sliding windows over the calls that have started."""

from collections.abc import Sequence

from attrs import frozen

from greenroom.kernel._governance.policy import Policy, RateLimit, matches


@frozen
class Slot:
    """A call to `tool` that was let through at `at_ms`."""

    tool: str
    call_id: str
    at_ms: int


def limits_on(policies: Sequence[Policy], tool: str) -> list[RateLimit]:
    """Those of all the policies that bind a tool."""
    return [each for policy in policies for each in policy.rate_limits if matches(each.tool, tool)]


def wait_ms(limits: Sequence[RateLimit], slots: Sequence[Slot], now_ms: int) -> float:
    """How long until every limit has room for another call. With a limit of 0, for ever."""
    longest = 0.0
    for limit in limits:
        if limit.calls == 0:
            return float("inf")
        used = [slot.at_ms for slot in slots if matches(limit.tool, slot.tool)]
        if len(used) >= limit.calls:
            longest = max(longest, used[-limit.calls] + limit.seconds * 1000 - now_ms)
    return longest


def still_counted(
    policies: Sequence[Policy], slots: Sequence[Slot], now_ms: int
) -> tuple[Slot, ...]:
    """The slots that are inside the window of some limit."""
    return tuple(
        slot
        for slot in slots
        if any(now_ms - slot.at_ms < each.seconds * 1000 for each in limits_on(policies, slot.tool))
    )
