"""What policies say of a call, by its name and by its arguments."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from greenroom.kernel._governance.policy import Constraint, Policy, Rule, matches
from greenroom.kernel._values import checks
from greenroom.kernel._values.text import clipped

_SEVERITY = {"allow": 0, "ask_user": 1, "deny": 2}
_ALLOWED = Rule("*", "allow")
_VETOED = Rule("*", "deny", reason="It is vetoed.")
_LONGEST_CHOICES_SHOWN = 1000


def ruling(policies: Sequence[Policy], tool: str) -> Rule:
    """The strictest of the policies' rules for a tool."""
    rules = (_rule_of(policy, tool) for policy in policies)
    return max(rules, key=lambda rule: _SEVERITY[rule.action], default=_ALLOWED)


def _rule_of(policy: Policy, tool: str) -> Rule:
    if tool in policy.vetoed:
        return _VETOED
    first = next((rule for rule in policy.rules if matches(rule.tool, tool)), None)
    return first or Rule("*", policy.default)


def naming(policy: Policy, tool: str) -> Policy:
    """The part of a policy that has this very name in it."""
    return Policy(
        rules=tuple(each for each in policy.rules if each.tool == tool),
        vetoed=(tool,) if tool in policy.vetoed else (),
        constraints=tuple(each for each in policy.constraints if each.tool == tool),
        rate_limits=tuple(each for each in policy.rate_limits if each.tool == tool),
    )


def constraints_on(policies: Sequence[Policy], tool: str) -> tuple[Constraint, ...]:
    """Those of all the policies that bind a tool."""
    return tuple(c for policy in policies for c in policy.constraints if matches(c.tool, tool))


def breach(constraints: Sequence[Constraint], arguments: Mapping[str, Any]) -> str | None:
    """The first constraint that the arguments break, in words. A value of the wrong type does."""
    for constraint in constraints:
        for value in values_at(arguments, constraint.path.split(".")):
            if wanted := _unmet(constraint, value):
                return f"{constraint.path} must be {wanted}."
    return None


def values_at(value: Any, path: list[str]) -> Iterator[Any]:
    """What a JSON value has at `path`, through every item of a list. None stands for nothing."""
    if isinstance(value, list) and value:
        for item in value:
            yield from values_at(item, path)
    elif value == []:
        yield None
    elif path and isinstance(value, Mapping):
        yield from values_at(value.get(path[0]), path[1:])
    else:
        # A path that runs into a number or text leads to nothing that could be allowed.
        yield value if not path or value is None else {}


def _unmet(constraint: Constraint, value: Any) -> str | None:
    if value is None:
        return "given" if constraint.required else None
    choices, least, most = constraint.values, constraint.min, constraint.max
    if choices is not None and not any(_same(value, choice) for choice in choices):
        return clipped(f"one of {', '.join(map(repr, choices))}", _LONGEST_CHOICES_SHOWN)
    if least is not None and not (checks.is_number(value) and value >= least):
        return f"a number of at least {least:.16g}"
    if most is not None and not (checks.is_number(value) and value <= most):
        return f"a number of at most {most:.16g}"
    return None


def _same(value: object, choice: object) -> bool:
    return value == choice and isinstance(value, bool) == isinstance(choice, bool)
