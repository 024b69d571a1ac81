"""A graph as a Mermaid flowchart."""

from greenroom.kernel._workflows.graph import Graph, edges_of
from greenroom.kernel._workflows.nodes import DepPolicy, Node, NodeKind

_OUTLINES = {
    NodeKind.SPAWN: ("[", "]"),
    NodeKind.LOOP: ("([", "])"),
    NodeKind.CLASSIFY: ("{", "}"),
    NodeKind.TOURNAMENT: ("{{", "}}"),
    NodeKind.REDUCE: ("[/", "/]"),
}


def flowchart(graph: Graph) -> str:
    """Its ids are numbers, since a node may be named like one of Mermaid's keywords."""
    nodes, lines = graph.nodes, ["flowchart TD"]
    for position, node in enumerate(nodes):
        opening, closing = ("[[", "]]") if node.fans_out else _OUTLINES[node.kind]
        caption = "<br>".join(map(_escaped, filter(None, (node.name, _remarks(node)))))
        lines.append(f'    n{position}{opening}"{caption}"{closing}')
    for position, needs in enumerate(edges_of(nodes).needs):
        node = nodes[position]
        for need in needs.values():
            words = [each.label for each in nodes[need].branches if node.name in each.nodes]
            if not words and node.dep_policy is not DepPolicy.ALL_SUCCESS:
                words = [node.dep_policy]
            arrow = "-.->" if node.dep_policy is DepPolicy.OPTIONAL else "-->"
            label = f'|"{_escaped(", ".join(words))}"|' if words else ""
            lines.append(f"    n{need} {arrow}{label} n{position}")
    return "\n".join(lines)


def _remarks(node: Node) -> str:
    remarks = [node.agent] if node.agent != node.name else []
    if node.fans_out:
        remarks.append(f"for each of {node.over or len(node.items or ())}")
    elif node.kind is NodeKind.LOOP:
        remarks.append(f"up to {node.max_iters} times")
    elif node.kind is not NodeKind.SPAWN:
        remarks.append(node.kind)
    if node.terms.quarantined:
        remarks.append("quarantined")
    return ", ".join(filter(None, remarks))


def _escaped(text: str) -> str:
    return "".join(c if c.isalnum() or c in " _-.," else f"#{ord(c)};" for c in text)
