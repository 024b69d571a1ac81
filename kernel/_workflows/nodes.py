"""One node of a graph, and what makes sense for each kind."""

import re
from enum import StrEnum

from attrs import fields, frozen

from greenroom.kernel._values.children import PLAIN_TERMS, ChildTerms
from greenroom.kernel._workflows.tasks import NAME, references

MAX_NODES = 100_000
MAX_ITERS = 10_000
INPUT, ITEM, PREVIOUS = RESERVED = ("input", "item", "previous")


class NodeKind(StrEnum):
    """What a node does."""

    SPAWN = "spawn"
    LOOP = "loop"
    CLASSIFY = "classify"
    TOURNAMENT = "tournament"
    REDUCE = "reduce"


class DepPolicy(StrEnum):
    """What a node asks of its dependencies."""

    ALL_SUCCESS = "all_success"
    ACCEPT_PARTIAL = "accept_partial"
    ALL_TERMINAL = "all_terminal"
    OPTIONAL = "optional"


@frozen
class Branch:
    """The nodes that run only if a classifier gives this label."""

    label: str
    nodes: tuple[str, ...] = ()


@frozen(kw_only=True)
class Node:
    """A node. Agents and functions are named, and only the host knows them.

    It works on the `items`, or on the list that `over` refers to, if it has either. `function` is
    a reducer, or what tells a loop to stop. A tournament's `agent` judges, and its `entrant` is
    given each task in `entrants`.
    """

    name: str
    kind: NodeKind = NodeKind.SPAWN
    agent: str = ""
    task: str | None = None
    depends_on: tuple[str, ...] = ()
    dep_policy: DepPolicy = DepPolicy.ALL_SUCCESS
    over: str | None = None
    items: tuple[str, ...] | None = None
    max_iters: int = 0
    until: str | None = None
    function: str = ""
    branches: tuple[Branch, ...] = ()
    entrants: tuple[str, ...] = ()
    entrant: str = ""
    terms: ChildTerms = PLAIN_TERMS

    @property
    def has_list(self) -> bool:
        """Whether it works on a list."""
        return self.over is not None or self.items is not None

    @property
    def fans_out(self) -> bool:
        """Whether it runs its agent once for each item."""
        return self.kind is NodeKind.SPAWN and self.has_list

    @property
    def source(self) -> str | None:
        """The name of what it takes its list from."""
        return None if self.over is None else self.over.partition(".")[0]

    def mentions(self) -> list[str]:
        """The names in its tasks."""
        tasks = (self.task or "", *self.entrants)
        return [name for task in tasks for name, _ in references(task)]


_OWN_FIELDS = {
    NodeKind.SPAWN: ("over", "items"),
    NodeKind.LOOP: ("max_iters", "until", "function"),
    NodeKind.CLASSIFY: ("branches",),
    NodeKind.TOURNAMENT: ("over", "items", "entrants", "entrant"),
    NodeKind.REDUCE: ("function",),
}
_AS_WRITTEN = {"items": "over", "function": "reducer"}
_FOREIGN_FIELDS = {
    kind: [
        each
        for each in fields(Node)
        if each.name not in own and any(each.name in others for others in _OWN_FIELDS.values())
    ]
    for kind, own in _OWN_FIELDS.items()
}


def check_node(node: Node) -> None:
    """Raise ValueError, naming the node, if it is wrong in itself."""
    if flaw := _flaw_in_name(node.name) or _flaw_in_parts(node) or _flaw_in_kind(node):
        raise ValueError(f"Node {node.name[:80]!r} {flaw}")


def _flaw_in_name(name: str) -> str | None:
    if name in RESERVED:
        return f"has a name that tasks use for something else, as {{{name}}}. Rename it."
    if not re.fullmatch(NAME, name):
        return "needs a name of up to 64 letters, digits, '_' and '-' that starts with a letter."
    return None


def _flaw_in_parts(node: Node) -> str | None:
    for each in _FOREIGN_FIELDS[node.kind]:
        if getattr(node, each.name) != each.default:
            part = _AS_WRITTEN.get(each.name, each.name)
            return f"is of kind {node.kind}, which takes no {part}. Remove that, or set its kind."
    if node.kind is NodeKind.REDUCE:
        if node.agent or node.task is not None or node.terms != PLAIN_TERMS:
            return "runs a function, so it takes no agent, task or terms, such as trust."
    elif not node.agent:
        return "needs an agent."
    if node.terms.quarantined and node.terms.isolation != "read_only":
        return f"is quarantined, so its isolation must be read_only, not {node.terms.isolation}."
    mentions = node.mentions()
    if ITEM in mentions and not node.fans_out:
        return "has {item} in its task, but does not fan out. Give it a list with over."
    if PREVIOUS in mentions and node.kind is not NodeKind.LOOP:
        return "has {previous} in its task, which only a loop has."
    if node.source in (ITEM, PREVIOUS):
        return f"cannot take its list from {node.source!r}. Name a node, or the input."
    if node.dep_policy is DepPolicy.OPTIONAL and node.source not in (None, INPUT):
        return f"must wait for the list from {node.source!r}, so its dep_policy cannot be optional."
    return None


def _flaw_in_kind(node: Node) -> str | None:
    match node.kind:
        case NodeKind.LOOP if not 1 <= node.max_iters <= MAX_ITERS:
            return f"needs max_iters, from 1 to {MAX_ITERS:,}."
        case NodeKind.LOOP if node.until is not None and len(node.until.strip().splitlines()) != 1:
            return 'needs one line of text for until, such as "DONE".'
        case NodeKind.CLASSIFY:
            labels = {branch.label.strip().casefold() for branch in node.branches}
            if len(node.branches) < 2 or len(labels - {""}) < len(node.branches):
                return "needs two or more branches, with labels that differ in more than case."
        case NodeKind.TOURNAMENT if node.has_list == bool(node.entrants):
            return "needs either entrants, which are tasks, or over, a list of finished entries."
        case NodeKind.TOURNAMENT if not node.has_list and len(node.entrants) < 2:
            return "needs two or more entrants."
        case NodeKind.TOURNAMENT if node.has_list and node.entrant:
            return "has an entrant, but its entries are already written. Remove that, or over."
        case NodeKind.REDUCE if not node.function:
            return "needs a reducer."
    return None
