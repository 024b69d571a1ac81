"""The steps as boxes, from left to right in the order in which they need each other."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from xml.etree.ElementTree import Element

from greenroom._timeline.markup import add
from greenroom._timeline.text import one_line
from greenroom.simulation._whatif.report.figures import GraphNode
from greenroom.simulation._whatif.report.words import percent, seconds

MOST_BOXES = 120

_WIDTH, _HEIGHT = 136, 50
_COLUMN, _ROW = 176, 62
_NAME_CELLS = 16


def draw_graph(parent: Element, nodes: Sequence[GraphNode]) -> None:
    """Append the graph as a picture."""
    corners = _corners(nodes)
    width = max(x for x, _ in corners) + _WIDTH + 1
    height = max(y for _, y in corners) + _ROW + 1
    svg = add(parent, "svg", width=width, height=height, role="img", aria_label="Steps")
    for node, corner in zip(nodes, corners, strict=True):
        for need in node.needs:
            _draw_edge(svg, corners[need], corner, is_call=need == node.parent)
    for node, (x, y) in zip(nodes, corners, strict=True):
        _draw_box(add(svg, "g", transform=f"translate({x} {y})"), node)


def _draw_box(box: Element, node: GraphNode) -> None:
    add(box, "title", text=node.name)
    add(box, "rect", "box", width=_WIDTH, height=_HEIGHT, rx=6)
    add(box, "text", "step", one_line(node.name, _NAME_CELLS), x=10, y=18 if node.seconds else 29)
    if node.seconds:
        add(box, "text", "tick", f"{seconds(node.seconds)} ({percent(node.share)})", x=10, y=33)
        for name, share in (("track", 1), ("heat", node.share)):
            add(box, "rect", name, x=10, y=39, width=round((_WIDTH - 20) * share), height=4, rx=2)


def _corners(nodes: Sequence[GraphNode]) -> list[tuple[int, int]]:
    depths: list[int] = []
    for node in nodes:
        depths.append(max((depths[need] + 1 for need in node.needs), default=0))
    rows: dict[int, int] = {}
    for depth in range(max(depths) + 1):
        column = [position for position, each in enumerate(depths) if each == depth]
        # Level with what it needs, so that few edges cross.
        column.sort(key=lambda at: fmean([rows[need] for need in nodes[at].needs] or [0]))
        rows |= {position: row for row, position in enumerate(column)}
    return [(1 + depth * _COLUMN, 1 + rows[at] * _ROW) for at, depth in enumerate(depths)]


def _draw_edge(
    svg: Element, source: tuple[int, int], target: tuple[int, int], *, is_call: bool
) -> None:
    start = (source[0] + _WIDTH, source[1] + _HEIGHT // 2)
    end = (target[0] - 6, target[1] + _HEIGHT // 2)
    points = [start, end]
    if target[0] - source[0] > _COLUMN:  # Between two rows, or it would pass behind a box.
        lane = min(source[1], target[1]) + (_HEIGHT + _ROW) // 2
        points[1:1] = [(source[0] + _COLUMN, lane), (target[0] - _COLUMN + _WIDTH, lane)]
    curves = (
        f"C{(x0 + x1) // 2} {y0} {(x0 + x1) // 2} {y1} {x1} {y1}"
        for (x0, y0), (x1, y1) in pairwise(points)
    )
    add(
        svg,
        "path",
        "edge call" if is_call else "edge",
        d=f"M{start[0]} {start[1]}{''.join(curves)}",
    )
    add(svg, "path", "arrow", d=f"M{end[0]} {end[1] - 4}l6 4l-6 4z")
