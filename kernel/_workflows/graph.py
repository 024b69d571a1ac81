"""A whole graph, and the edges that its nodes imply."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from attrs import Factory, field, frozen

from greenroom.kernel._values import checks
from greenroom.kernel._workflows.nodes import MAX_NODES, RESERVED, DepPolicy, Node, check_node
from greenroom.kernel._workflows.ranking import Priorities

_NAMES_SHOWN = 8


@frozen(kw_only=True)
class Graph:
    """Nodes, and the rules that they run under.

    Its result is that of the node `output`, or of those that nothing depends on. `grants` says, for
    each agent that may submit nodes, which agents those may run. The agents that are `typed`
    reply with JSON.
    """

    nodes: tuple[Node, ...] = ()
    output: str | None = field(default=None, validator=checks.text(256, optional=True))
    concurrency: int = field(default=100, validator=checks.whole(1))
    max_nodes: int = field(default=MAX_NODES, validator=checks.whole(1, MAX_NODES))
    priorities: Priorities = field(default=Priorities(), validator=checks.instance(Priorities))
    grants: dict[str, tuple[str, ...]] = Factory(dict)
    typed: tuple[str, ...] = ()


@frozen
class Edges:
    """By position: what each node `needs` and its `dependents`. In `order`, needs come first."""

    needs: list[dict[str, int]]
    dependents: list[list[int]]
    order: list[int]


def check_graph(graph: Graph) -> Edges:
    """The edges of a graph that can run. Raises ValueError, naming the node, for any other."""
    check_size(len(graph.nodes), graph.max_nodes)
    edges = edges_of(graph.nodes)
    names = [node.name for node in graph.nodes]
    if graph.output is not None and graph.output not in names:
        raise ValueError(f"The output {graph.output!r} is no node. {hint(graph.output, names)}")
    return edges


def check_size(count: int, max_nodes: int) -> None:
    """Raise ValueError if that many nodes are more than the quota."""
    if count > max_nodes:
        raise ValueError(
            f"The workflow would have {count:,} nodes, items and rounds, and max_nodes is "
            f"{max_nodes:,}."
        )


def edges_of(nodes: Sequence[Node]) -> Edges:
    """A node needs those that it lists, mentions or takes its list from, and its classifiers."""
    if not nodes:
        raise ValueError("There are no nodes. Give at least one.")
    positions: dict[str, int] = {}
    for position, node in enumerate(nodes):
        check_node(node)
        if positions.setdefault(node.name, position) != position:
            raise ValueError(f"Two nodes are named {node.name!r}. Rename one.")
    needs = [_needs_of(node, positions) for node in nodes]
    for position, node in enumerate(nodes):
        for name in (name for branch in node.branches for name in branch.nodes):
            target = _find(name, positions, f"Node {node.name!r} has a branch to {name!r}")
            if nodes[target].dep_policy is DepPolicy.OPTIONAL:
                raise ValueError(
                    f"Node {name!r} must wait to be chosen by {node.name!r}, so its dep_policy "
                    "cannot be optional."
                )
            needs[target][node.name] = position
    dependents: list[list[int]] = [[] for _ in nodes]
    for position, needed in enumerate(needs):
        for need in needed.values():
            dependents[need].append(position)
    return Edges(needs, dependents, _in_order(nodes, needs, dependents))


def hint(name: str, known: Iterable[str]) -> str:
    """A sentence for someone who wrote `name` and meant one of `known`."""
    names = list(known)
    if near := get_close_matches(name[:128].casefold(), names, 1):
        return f"Did you mean {near[0]!r}?"
    return f"The choices are: {_some(names, ', ') or 'none'}."


def _some(names: list[str], separator: str) -> str:
    if len(names) > _NAMES_SHOWN:
        names = [*names[: _NAMES_SHOWN - 2], "...", names[-1]]
    return separator.join(names)


def _needs_of(node: Node, positions: dict[str, int]) -> dict[str, int]:
    needs = {}
    for name in node.depends_on:
        needs[name] = _find(name, positions, f"Node {node.name!r} depends on {name!r}")
    if (name_of_list := node.source) is not None and name_of_list not in RESERVED:
        use = f"Node {node.name!r} takes its list from {name_of_list!r}"
        needs[name_of_list] = _find(name_of_list, positions, use)
    for name in node.mentions():
        if name not in RESERVED:
            use = f"Node {node.name!r} has {{{name}}} in its task"
            needs[name] = _find(name, positions, use, f" For plain braces, write {{{{{name}}}}}.")
    return needs


def _find(name: str, positions: dict[str, int], use: str, advice: str = "") -> int:
    if name not in positions:
        raise ValueError(f"{use}, but no node has that name. {hint(name, positions)}{advice}")
    return positions[name]


def _in_order(
    nodes: Sequence[Node], needs: list[dict[str, int]], dependents: list[list[int]]
) -> list[int]:
    unmet = [len(needed) for needed in needs]
    order = [position for position, count in enumerate(unmet) if not count]
    for position in order:
        for dependent in dependents[position]:
            unmet[dependent] -= 1
            if not unmet[dependent]:
                order.append(dependent)
    if len(order) < len(nodes):
        names = [nodes[position].name for position in _cycle(needs, unmet)]
        raise ValueError(
            f"Node {names[0]!r} depends on itself: {_some(names, ' needs ')}. Remove one of those "
            "dependencies. To repeat work, use a loop node."
        )
    return order


def _cycle(needs: list[dict[str, int]], unmet: list[int]) -> list[int]:
    """Each node that is left needs another that is left, so following them must come round."""
    steps: dict[int, int] = {}
    position = next(position for position, count in enumerate(unmet) if count)
    while position not in steps:
        steps[position] = len(steps)
        position = next(need for need in needs[position].values() if unmet[need])
    return [*list(steps)[steps[position] :], position]
