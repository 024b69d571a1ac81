"""What policies say of a call, by its name and by its arguments."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from greenroom.kernel._governance.policy import Constraint, Policy, Rule, matches
from greenroom.kernel._values import checks

_SEVERITY = {"allow": 0, "ask_user": 1, "deny": 2}
_ALLOWED = Rule("*", "allow")


def ruling(policies: Sequence[Policy], tool: str, *, by_name_only: bool = False) -> Rule:
    """The strictest of the policies' rules for a tool, perhaps only among those that name it."""
    rules = (_rule_of(policy, tool, by_name_only) for policy in policies)
    return max(rules, key=lambda rule: _SEVERITY[rule.action], default=_ALLOWED)


def _rule_of(policy: Policy, tool: str, by_name_only: bool) -> Rule:
    if tool in policy.vetoed:
        return Rule("*", "deny", reason="It is vetoed.")
    for rule in policy.rules:
        if rule.tool == tool or (not by_name_only and matches(rule.tool, tool)):
            return rule
    return _ALLOWED if by_name_only else Rule("*", policy.default)


def constraints_on(policies: Sequence[Policy], tool: str) -> tuple[Constraint, ...]:
    """Those of all the policies that bind a tool."""
    return tuple(c for policy in policies for c in policy.constraints if matches(c.tool, tool))


def breach(constraints: Sequence[Constraint], arguments: Mapping[str, Any]) -> str | None:
    """The first constraint that the arguments break, in words. A value of the wrong type does."""
    for constraint in constraints:
        for value in _values_at(arguments, constraint.path.split(".")):
            if wanted := _unmet(constraint, value):
                return f"{constraint.path} must be {wanted}."
    return None


def _values_at(value: Any, path: list[str]) -> Iterator[Any]:
    if isinstance(value, list) and value:
        for item in value:
            yield from _values_at(item, path)
    elif value == []:
        yield None
    elif path and isinstance(value, Mapping):
        yield from _values_at(value.get(path[0]), path[1:])
    else:
        # A path that runs into a number or text leads to nothing that could be allowed.
        yield value if not path or value is None else {}


def _unmet(constraint: Constraint, value: Any) -> str | None:
    if value is None:
        return "given" if constraint.required else None
    choices, least, most = constraint.values, constraint.min, constraint.max
    if choices is not None and not any(_same(value, choice) for choice in choices):
        return f"one of {', '.join(map(repr, choices))}"
    if least is not None and not (checks.is_number(value) and value >= least):
        return f"a number of at least {least:g}"
    if most is not None and not (checks.is_number(value) and value <= most):
        return f"a number of at most {most:g}"
    return None


def _same(value: object, choice: object) -> bool:
    return value == choice and isinstance(value, bool) == isinstance(choice, bool)
