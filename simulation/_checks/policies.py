"""What a policy means, said again without the kernel's code, so that the two can disagree."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from greenroom.kernel import Constraint, Policy, RateLimit

_BOUND_ONLY_BY_NAME = ("read_result", "update_plan")


def covers(pattern: str, tool: str) -> bool:
    """Whether a rule, a constraint or a rate limit is about this tool."""
    return pattern == tool if tool in _BOUND_ONLY_BY_NAME else fnmatchcase(tool, pattern)


def action_of(policy: Policy, tool: str) -> str:
    """Whether to "allow" a call, to "deny" it or to "ask_user"."""
    if tool in policy.vetoed:
        return "deny"
    default = "allow" if tool in _BOUND_ONLY_BY_NAME else policy.default
    return next((rule.action for rule in policy.rules if covers(rule.tool, tool)), default)


def breaks(constraint: Constraint, tool: str, arguments: Mapping[str, Any]) -> bool:
    """Only a plain argument is judged, since any other has become a type of the tool's own."""
    value = arguments.get(constraint.path)
    if tool in _BOUND_ONLY_BY_NAME or not covers(constraint.tool, tool):
        return False
    if value is None or type(value) not in (str, int, float):
        return False
    if constraint.values is not None and value not in constraint.values:
        return True
    least, most = constraint.min, constraint.max
    if isinstance(value, str):
        return (least, most) != (None, None)
    return (least is not None and value < least) or (most is not None and value > most)


def is_over(limit: RateLimit, earlier: Sequence[tuple[str, int]], tool: str, at_ms: int) -> bool:
    """Whether a call at `at_ms` is one too many, after `earlier` ones by tool and time."""
    if tool in _BOUND_ONLY_BY_NAME or not covers(limit.tool, tool):
        return False
    since_ms = at_ms - limit.seconds * 1000
    recent = (name for name, at in earlier if since_ms < at <= at_ms)
    counted = (name for name in recent if name not in _BOUND_ONLY_BY_NAME)
    return sum(covers(limit.tool, name) for name in counted) >= limit.calls
