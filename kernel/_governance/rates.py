"""Sliding windows over the calls that have started."""

import math
from collections.abc import Sequence

from attrs import frozen

from greenroom.kernel._governance.policy import Policy, RateLimit, matches


@frozen
class Slot:
    """A call to `tool` that was let through at `at_ms`, and is in some window `until_ms`."""

    tool: str
    call_id: str
    at_ms: int
    until_ms: int


def limits_on(policies: Sequence[Policy], tool: str) -> list[RateLimit]:
    """Those of all the policies that bind a tool."""
    return [each for policy in policies for each in policy.rate_limits if matches(each.tool, tool)]


def window_ms(limit: RateLimit) -> int:
    """How long a call counts against a limit."""
    return round(limit.seconds * 1000)


def wait_ms(limits: Sequence[RateLimit], slots: Sequence[Slot], now_ms: int) -> float:
    """How long until every limit has room for another call. With a limit of 0, for ever."""
    longest = 0
    for limit in limits:
        if limit.calls == 0:
            return math.inf
        used = [slot.at_ms for slot in slots if matches(limit.tool, slot.tool)]
        if len(used) >= limit.calls:
            longest = max(longest, used[-limit.calls] + window_ms(limit) - now_ms)
    return longest
