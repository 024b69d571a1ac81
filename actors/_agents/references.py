"""Catches a misspelt name in an agent's options, which would else let a tool go ungoverned."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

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
        schema = specs[constraint.tool].schema if constraint.tool in specs else {}
        known, first = schema.get("properties"), constraint.path.partition(".")[0]
        if known is not None and first not in known and not schema.get("additionalProperties"):
            raise ValueError(
                f"The policy constrains {first!r} of {constraint.tool!r}, whose arguments are: "
                f"{', '.join(known) or 'none'}."
            )


def check_tools_exist(loop: Loop, core_tools: Iterable[str], names: Iterable[str]) -> None:
    """Refuse a name that no tool has."""
    known = list(names)
    wanted = [(f"Milestone {m.name!r} unlocks", n) for m in loop.milestones for n in m.unlocks]
    for where, name in (*wanted, *(("core_tools lists", name) for name in core_tools)):
        if name not in known:
            raise ValueError(f"{where} {name!r}, and the tools are: {', '.join(known) or 'none'}.")
