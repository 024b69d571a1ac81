"""Joins nodes, agents and functions into a plan, and refuses what could not run."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.plans import Plan, Reducer
from greenroom.actors._workflows import nodes as written
from greenroom.actors._workflows.granting import agents_granted_to
from greenroom.actors._workflows.naming import Agents, Functions
from greenroom.effects._documents.text import errors_in
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel._values.children import PLAIN_TERMS, ROLES
from greenroom.kernel._values.messages import parse_object
from greenroom.kernel._workflows.graph import Edges, Graph, check_graph, hint
from greenroom.kernel._workflows.nodes import INPUT, Node, NodeKind
from greenroom.kernel._workflows.tasks import references


def with_names(listed: Sequence[written.Node]) -> tuple[list[Node], Agents, Functions]:
    """Nodes that name their agents and functions, and what those names stand for.

    An agent goes by its own name. If several share one, each adds that of its first node.
    """
    first_uses: dict[Definition, str] = {}
    for each in listed:
        for part, agent in each._agents.items():
            first_uses.setdefault(agent, each.name if part == "agent" else f"{each.name}.{part}")
    namesakes = Counter(agent.name for agent in first_uses)
    keys = {
        agent: agent.name if namesakes[agent.name] == 1 else f"{agent.name}.{use}"
        for agent, use in first_uses.items()
    }
    functions = {each.name: each._function for each in listed if each._function is not None}
    nodes = []
    for each in listed:
        names: dict[str, Any] = {part: keys[agent] for part, agent in each._agents.items()}
        function = each.name if each._function is not None else ""
        nodes.append(evolve(each._node, function=function, **names))
    return nodes, {key: agent for agent, key in keys.items()}, functions


def plan_of(graph: Graph, agents: Agents, functions: Functions) -> tuple[Plan, Agents]:
    """The plan, and every agent that it may come to run. Raises ValueError or TypeError."""
    everyone, grants = _with_granted(agents)
    names = {node.name for node in graph.nodes}
    reducers: dict[str, Reducer] = {}
    conditions: Functions = {}
    nodes = []
    for node in graph.nodes:
        if node.terms is not PLAIN_TERMS and node.agent:
            _check_terms(node, agents[node.agent])
        if not node.function:
            nodes.append(node)
            continue
        # No agent has such a name, so both kinds of author can share one table of types.
        key = f"{node.function}()"
        needs: tuple[str, ...] = ()
        if node.kind is NodeKind.REDUCE:
            reducers[key] = _reducer(node, functions[node.function], names)
            needs = tuple(name for name in reducers[key].parameters if name != INPUT)
        else:
            conditions[key] = functions[node.function]
        nodes.append(evolve(node, function=key, depends_on=(*node.depends_on, *needs)))
    types = {key: kind for key, each in everyone.items() if (kind := _type_of(each)) is not None}
    graph = evolve(graph, nodes=tuple(nodes), grants=grants, typed=tuple(types))
    types |= {key: each.returns for key, each in reducers.items() if each.returns is not None}
    plan = Plan(
        graph=graph,
        agents=tuple(agents),
        reducers=reducers,
        conditions=conditions,
        types=types,
        sole_author=_sole_author(graph, check_graph(graph)) if nodes else "",
    )
    _check_fields(nodes, types)
    _check_last_lines(nodes, types)
    return plan, everyone


def _type_of(agent: Definition) -> OutputType | None:
    plan = agent._plan
    return agent._output if plan is None else plan.types.get(plan.sole_author)


def _check_terms(node: Node, agent: Definition) -> None:
    """A role's worktree is only a default, which an agent without files can do without."""
    terms = node.terms
    is_default = (terms.isolation, terms.inherits) == ROLES["implement"]
    with errors_in(f"Node {node.name!r}"):
        agent._check_terms(terms, wants_worktree=terms.isolation == "worktree" and not is_default)


def _reducer(node: Node, function: Callable[..., Any], names: set[str]) -> Reducer:
    try:
        reducer = Reducer.of(function)
    except TypeError as error:
        raise TypeError(f"Node {node.name!r} cannot use its reducer: {error}") from None
    for name in reducer.parameters:
        if name != INPUT and name not in names:
            raise ValueError(
                f"Node {node.name!r} has a reducer with the parameter {name!r}, but no node has "
                f"that name. {hint(name, sorted(names))} To set it yourself, use functools.partial."
            )
    return reducer


def _with_granted(agents: Agents) -> tuple[Agents, dict[str, tuple[str, ...]]]:
    """The agents with all those that they may submit nodes for, and who may use which."""
    everyone, grants = dict(agents), {}
    unvisited = list(agents)
    for key in unvisited:
        if granted := agents_granted_to(everyone[key]):
            grants[key] = tuple(agent.name for agent in granted)
        for agent in granted:
            name = agent.name
            if name not in everyone:
                unvisited.append(name)
            if everyone.setdefault(name, agent) is not agent:
                raise ValueError(f"Two agents are named {name!r}. Give each its own name=.")
    return everyone, grants


def _sole_author(graph: Graph, edges: Edges) -> str:
    last = [
        node
        for node, dependents in zip(graph.nodes, edges.dependents, strict=True)
        if (node.name == graph.output if graph.output else not dependents)
    ]
    return "" if len(last) > 1 or last[0].has_list else _author(last[0])


def _author(node: Node) -> str:
    if node.kind is NodeKind.TOURNAMENT:
        return node.entrant
    return node.agent or node.function


def _check_fields(nodes: Sequence[Node], types: Mapping[str, OutputType]) -> None:
    schemas = {key: parse_object(kind.schema_json) or {} for key, kind in types.items()}
    fields = {node.name: schemas.get(_author(node), {}).get("properties") for node in nodes}
    for node in nodes:
        for name, path in _paths(node):
            known: Iterable[str] | None = fields.get(name)
            if path and known and path[0] not in known:
                raise ValueError(
                    f"Node {node.name!r} uses {name}.{path[0]}, but the output of {name!r} has no "
                    f"such field. {hint(path[0], known)}"
                )


def _check_last_lines(nodes: Sequence[Node], types: Mapping[str, OutputType]) -> None:
    for node in nodes:
        if node.until is not None and node.agent in types:
            raise ValueError(
                f"Node {node.name!r} waits for the line {node.until!r}, but its agent replies only "
                "with JSON. End it with a function, or with a field loop_continue in its output."
            )


def _paths(node: Node) -> Iterator[tuple[str, list[str]]]:
    for task in (node.task or "", *node.entrants):
        yield from references(task)
    if node.over is not None:
        name, *path = node.over.split(".")
        yield name, path
