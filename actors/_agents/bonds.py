"""What a child's terms do to its role, and to the role of everything that it starts."""

from collections.abc import Iterator, Mapping
from functools import partial

from attrs import evolve

from greenroom.actors._agents.roles import Filter, Role, capabilities_of
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._tools.contract import Tool
from greenroom.kernel import ChildTerms, ToolSpec
from greenroom.kernel._governance.policy import matches


def held_to(role: Role, terms: ChildTerms) -> Role:
    """The role with only the tools that the terms allow."""
    if terms.allowed_tools or terms.allowed_kinds:
        role = role.bound_by(partial(_filtered, partial(_is_allowed, terms)))
    return role.bound_by(_read_only) if terms.isolation == "read_only" else role


def moved_to(role: Role, twins: Mapping[EffectExecutor, EffectExecutor]) -> Role:
    """The role with other executors, which have the same tools, in place of some of its own."""
    return role.bound_by(partial(_moved, twins))


def executors_in(role: Role) -> Iterator[EffectExecutor]:
    """Those of the role, its team and all their descendants, as each would have them."""
    for member in (role, *role.team.values()):
        yield from member.executors
        for child in member.children.values():
            yield from executors_in(child.under(member))


def _is_allowed(terms: ChildTerms, spec: ToolSpec, tool: Tool | None) -> bool:
    if spec.meta and not spec.part_of:
        return True  # It reaches nothing outside its session.
    kind = "agent" if tool is None else spec.part_of.partition(":")[0] or "tool"
    is_named = any(matches(pattern, spec.name) for pattern in terms.allowed_tools or ["*"])
    return is_named and kind in (terms.allowed_kinds or [kind])


def _read_only(role: Role) -> Role:
    ceiling = role.rules.ceiling.narrowed(Confinement.of("read_only", None))
    return _filtered(_cannot_write, evolve(role, rules=evolve(role.rules, ceiling=ceiling)))


def _cannot_write(spec: ToolSpec, tool: Tool | None) -> bool:
    """The sandbox holds commands, and these bonds hold agents. Any other tool must say so."""
    if tool is None or spec.part_of.startswith("command:"):
        return True
    only_reads = tool.terms.annotations.read_only
    return spec.meta if only_reads is None else only_reads


def _filtered(admits: Filter, role: Role) -> Role:
    specs = tuple(spec for spec in role.specs if admits(spec, role.tools.get(spec.name)))
    names = {spec.name for spec in specs}
    tools = {name: tool for name, tool in role.tools.items() if name in names}
    return evolve(
        role,
        specs=specs,
        tools=tools,
        capabilities=capabilities_of(tools),
        children={name: child for name, child in role.children.items() if name in names},
        filters=(*role.filters, admits),
    )


def _moved(twins: Mapping[EffectExecutor, EffectExecutor], role: Role) -> Role:
    return evolve(
        role,
        executors=tuple(twins.get(executor, executor) for executor in role.executors),
        owners={name: twins.get(owner, owner) for name, owner in role.owners.items()},
    )
