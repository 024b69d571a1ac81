"""Where each lane and bar goes, from top to bottom."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from greenroom._timeline.parts import Lane, Span
from greenroom._timeline.shapes import HEIGHT

_ROW = HEIGHT + 4
_PADDING = 8


@frozen
class Bar:
    """A span, and the height of its middle."""

    span: Span
    y: int


@frozen(kw_only=True)
class Strip:
    """A lane in its place: rows of runs, then rows of calls, then a row of marks."""

    lane: Lane
    depth: int
    top: int
    bottom: int
    bars: Sequence[Bar]

    @property
    def first_y(self) -> int:
        """The middle of the first row."""
        return self.top + _PADDING + _ROW // 2

    @property
    def marks_y(self) -> int:
        """The middle of the last row."""
        return self.bottom - _PADDING - _ROW // 2


def strips_of(lanes: Sequence[Lane]) -> list[Strip]:
    """Stack the lanes, each followed by its descendants."""
    strips, top = [], 0
    for lane, depth in _as_tree(lanes):
        rows = [
            *_pack(span for span in lane.spans if span.kind == "run"),
            *_pack(span for span in lane.spans if span.kind != "run"),
        ]
        first_y = top + _PADDING + _ROW // 2
        bars = [Bar(span, first_y + n * _ROW) for n, row in enumerate(rows) for span in row]
        # A name and an id take two rows.
        count = max(len(rows) + bool(lane.marks), 2 if lane.id else 1)
        bottom = top + count * _ROW + 2 * _PADDING
        strips.append(Strip(lane=lane, depth=depth, top=top, bottom=bottom, bars=bars))
        top = bottom
    return strips


def _as_tree(lanes: Sequence[Lane]) -> Iterator[tuple[Lane, int]]:
    known = {lane.id for lane in lanes}
    children: dict[str | None, list[Lane]] = defaultdict(list)
    for lane in reversed(lanes):
        children[lane.parent if lane.parent in known else None].append(lane)
    stack = [(lane, 0) for lane in children[None]]
    while stack:
        lane, depth = stack.pop()
        yield lane, depth
        stack += [(child, depth + 1) for child in children.pop(lane.id, ())]


def _pack(spans: Iterable[Span]) -> list[list[Span]]:
    """Put each span in the first row that is free, so that parallel ones hide nothing."""
    rows: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.start):
        row = next((row for row in rows if row[-1].end < span.start), None)
        if row is None:
            rows.append([span])
        else:
            row.append(span)
    return rows
