"""Which ready node goes first when there are more than slots."""

from collections.abc import Sequence
from itertools import islice

from attrs import field, frozen

from greenroom.kernel._values.checks import whole
from greenroom.kernel._workflows.nodes import Node

# An exact count would take time in the square of the graph's size.
_DESCENDANTS_COUNTED = 100

_weight = whole(0, 10**9)


@frozen(kw_only=True)
class Priorities:
    """The weights by which ready nodes are ranked. Ties go to the one that is listed first.

    A node gains `critical_path` for each node of the longest chain that starts at it, and `fanout`
    for each descendant, up to 100. It loses `age` for each answer that came before it was ready,
    and `token_cost` for each token of its `limits`.
    """

    critical_path: int = field(default=10**6, validator=_weight)
    fanout: int = field(default=10**4, validator=_weight)
    age: int = field(default=10**3, validator=_weight)
    token_cost: int = field(default=1, validator=_weight)


def ranks(
    nodes: Sequence[Node], dependents: list[list[int]], order: list[int], weights: Priorities
) -> list[int]:
    """The part of each node's priority that does not depend on when it becomes ready."""
    chains = [1] * len(nodes)
    below: list[frozenset[int]] = [frozenset()] * len(nodes)
    for position in reversed(order):
        if next_ones := dependents[position]:
            chains[position] += max(chains[each] for each in next_ones)
            below[position] = _descendants(next_ones, below)
    return [
        weights.critical_path * chain
        + weights.fanout * len(descendants)
        - weights.token_cost * _token_budget(node)
        for node, chain, descendants in zip(nodes, chains, below, strict=True)
    ]


def _token_budget(node: Node) -> int:
    limits = node.terms.limits
    return (limits and limits.tokens) or 0


def _descendants(dependents: list[int], below: list[frozenset[int]]) -> frozenset[int]:
    found = set(dependents)
    for each in dependents:
        if len(below[each]) == _DESCENDANTS_COUNTED:
            return below[each]
        found |= below[each]
    return frozenset(islice(found, _DESCENDANTS_COUNTED))
