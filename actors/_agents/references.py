"""Catches a misspelt name in an agent's options, which would else let a tool go ungoverned."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from greenroom.actors._agents.loop import Loop
from greenroom.kernel import Constraint, Policy, RateLimit, Rule, ToolSpec

_LIKENESS_OF_A_TYPO = 0.85


def check_policy(policy: Policy, specs: Mapping[str, ToolSpec]) -> None:
    """One policy may serve many agents, so only a near miss of a tool's name is refused."""
    parts: tuple[Rule | Constraint | RateLimit, ...] = (
        *policy.rules,
        *policy.constraints,
        *policy.rate_limits,
    )
    named = {*policy.vetoed, *(part.tool for part in parts if "*" not in part.tool)}
    ungoverned = [name for name in specs if name not in named]
    for name in sorted(named - specs.keys()):
        if near := get_close_matches(name, ungoverned, 1, _LIKENESS_OF_A_TYPO):
            raise ValueError(
                f"The policy names the tool {name!r}, and the agent has {near[0]!r}. Correct the "
                f"name, or give {near[0]!r} a rule of its own."
            )
    for constraint in policy.constraints:
        if constraint.tool in specs:
            _check_path(constraint, specs[constraint.tool].schema)


def _check_path(constraint: Constraint, schema: dict[str, Any]) -> None:
    places: list[Any] = [schema]
    for name in constraint.path.split("."):
        forms = [form for place in places for form in _forms_of(place, schema, set())]
        if any(map(_takes_any_name, forms)):
            return
        members = [pair for form in forms for pair in form.get("properties", {}).items()]
        if not (places := [member for key, member in members if key == name]):
            raise ValueError(
                f"The policy constrains {constraint.path!r} of {constraint.tool!r}, but there is "
                f"no {name!r}. The names there are: {', '.join(dict(members)) or 'none'}."
            )


def _forms_of(place: Any, schema: dict[str, Any], seen: set[str]) -> Iterator[dict[str, Any]]:
    """What a value may be, through references, unions and lists."""
    if not isinstance(place, dict):
        yield {}
    elif (reference := place.get("$ref")) is not None:
        if reference not in seen:
            target = schema.get("$defs", {}).get(reference.rpartition("/")[2])
            yield from _forms_of(target, schema, seen | {reference})
    elif inner := place.get("anyOf") or place.get("oneOf") or place.get("prefixItems"):
        for each in inner:
            yield from _forms_of(each, schema, seen)
    elif place.get("type") == "array":
        yield from _forms_of(place.get("items"), schema, seen)
    else:
        yield place


def _takes_any_name(form: dict[str, Any]) -> bool:
    more = form.get("additionalProperties", "properties" not in form)
    return form.get("type", "object") == "object" and more is not False


def check_tools_exist(loop: Loop, core_tools: Iterable[str], names: Iterable[str]) -> None:
    """Refuse a name that no tool has."""
    known = list(names)
    wanted = [(f"Milestone {m.name!r} unlocks", n) for m in loop.milestones for n in m.unlocks]
    for where, name in (*wanted, *(("core_tools lists", name) for name in core_tools)):
        if name not in known:
            raise ValueError(f"{where} {name!r}, and the tools are: {', '.join(known) or 'none'}.")
