"""Which actors are restarted, how soon and how often."""

import enum
from collections import deque

import attrs
import trio

from greenroom.supervision._checks import check_count, check_seconds

# Enough to reach any sensible `max_backoff`, and too few to overflow a float.
_MOST_DOUBLINGS = 64


class Restart(enum.StrEnum):
    """When a child is restarted: always, unless it returned, or never."""

    PERMANENT = "permanent"
    TRANSIENT = "transient"
    TEMPORARY = "temporary"


class Strategy(enum.StrEnum):
    """Who is restarted with a child: nobody, all its siblings, or those listed after it."""

    ONE_FOR_ONE = "one_for_one"
    ONE_FOR_ALL = "one_for_all"
    REST_FOR_ONE = "rest_for_one"


@attrs.frozen(kw_only=True)
class RestartPolicy:
    """At most `max_restarts` restarts in any `within` seconds.

    A restart waits `backoff` seconds, doubled for each earlier restart in that window, but never
    longer than `max_backoff`.
    """

    max_restarts: int = 5
    within: float = 60.0
    backoff: float = 0.05
    max_backoff: float = 5.0

    def __attrs_post_init__(self) -> None:
        check_count("max_restarts", self.max_restarts, least=0)
        check_seconds("within", self.within)
        check_seconds("backoff", self.backoff)
        check_seconds("max_backoff", self.max_backoff)


DEFAULT_POLICY = RestartPolicy()


class Allowance:
    """The recent restarts of one supervisor or one member of a pool."""

    def __init__(self, policy: RestartPolicy) -> None:
        self._policy = policy
        self._recent: deque[float] = deque()

    def spend(self) -> float | None:
        """Count one restart and return the seconds to wait before it, or None if none is left."""
        policy, recent, now = self._policy, self._recent, trio.current_time()
        while recent and now - recent[0] > policy.within:
            recent.popleft()
        if len(recent) >= policy.max_restarts:
            return None
        backoff = policy.backoff * 2.0 ** min(len(recent), _MOST_DOUBLINGS)
        recent.append(now)
        return min(backoff, policy.max_backoff)
