"""The bars, chips and icons, and how much room each needs."""

from xml.etree.ElementTree import Element

from greenroom._timeline.markup import add
from greenroom._timeline.parts import Mark, Span
from greenroom._timeline.text import one_line, width_of

HEIGHT = 22
RADIUS = HEIGHT // 2

_LABEL_CELLS = 26
_ICON_ROOM = 24
_PADDING = 8

# Strokes around the origin. Each kind and each status has a shape, so that none needs its colour.
_ICONS = {
    "run": "M-3-4.5L4.5 0L-3 4.5Z",
    "model": "M-5-4.5H5V2.5H0L-3 5V2.5H-5Z",
    "tool": "M-5-3.5L-1.5 0L-5 3.5M1 4H5",
    "approval": "M0-5a2.2 2.2 0 1 0 .01 0M-4.5 5a4.5 3.5 0 0 1 9 0",
    "ok": "M-4 .5L-1.5 3L4-3",
    "failed": "M-3.5-3.5L3.5 3.5M3.5-3.5L-3.5 3.5",
    "cancelled": "M0-5a5 5 0 1 0 .01 0M-3.5 3.5L3.5-3.5",
    "frozen": "M0-5V5M-4.3-2.5L4.3 2.5M4.3-2.5L-4.3 2.5",
    "open": "M-4-3.5L-.5 0L-4 3.5M1-3.5L4.5 0L1 3.5",
    "fault": "M1.5-5.5L-4 1H0L-1.5 5.5L4-1H0Z",
    "cancel": "M0-5a5 5 0 1 0 .01 0M-3.5 3.5L3.5-3.5",
    "spread": "M-4-4V1.5H4M1-1.5L4 1.5L1 4.5",
    "crash": "M0-5V0M-3-3.5a4.6 4.6 0 1 0 6 0",
    "note": "M-3.5 5.5V-5H4.5L2.5-2.2L4.5 .5H-3.5",
    "resume": "M4.5 1A4.6 4.6 0 1 1 3.5-3M4-5.5V-2.5H1",
}


def head_width(span: Span) -> int:
    """The room for the icon and label at the start of a bar."""
    return _ICON_ROOM + width_of(_label(span.label)) + _PADDING


def tail_width(span: Span) -> int:
    """The room for the status at the end of a bar."""
    return width_of(_ending(span)) + _ICON_ROOM


def chip_reach(mark: Mark) -> int:
    """How far a chip extends to the right of its moment."""
    if mark.kind == "spread":
        return RADIUS
    return RADIUS + width_of(_label(mark.label)) + _PADDING


def draw_bar(group: Element, span: Span, left: int, right: int, y: int, cut: int | None) -> None:
    """Draw a span, centred on `y`, and tinted from where a cancel `cut` it."""
    add(group, "rect", "body", x=left, y=y - RADIUS, width=right - left, height=HEIGHT, rx=5)
    if cut is not None:
        tint = f"M{cut} {y - RADIUS}H{right - 5}q5 0 5 5v{HEIGHT - 10}q0 5-5 5H{cut}"
        add(group, "path", "stopping", d=tint)
    draw_icon(group, span.kind, left + 13, y)
    _draw_label(group, _label(span.label), left + _ICON_ROOM, y)
    tail = add(group, "g", "ending")
    draw_icon(tail, span.status, right - 12, y)
    if ending := _ending(span):
        _draw_label(tail, ending, right - tail_width(span) + 2, y)


def draw_chip(group: Element, mark: Mark, x: int, y: int) -> None:
    """Draw a mark, with its icon centred on its moment."""
    width = RADIUS + chip_reach(mark)
    add(group, "rect", "body", x=x - RADIUS, y=y - RADIUS, width=width, height=HEIGHT, rx=RADIUS)
    draw_icon(group, mark.kind, x, y)
    if mark.kind != "spread":
        _draw_label(group, _label(mark.label), x + RADIUS - 1, y)


def draw_icon(parent: Element, name: str, x: int, y: int) -> None:
    """Draw the icon of a kind or a status."""
    add(parent, "path", "icon", d=_ICONS[name], transform=f"translate({x} {y})")


def _draw_label(parent: Element, line: str, x: int, y: int) -> None:
    if line.isascii():
        add(parent, "text", text=line, x=x, y=y + 4)
    else:
        # Some glyphs are far larger than their cell. A viewport clips them, but is slow to draw.
        clip = add(parent, "svg", x=x, y=y - RADIUS, width=width_of(line) + 4, height=HEIGHT)
        add(clip, "text", text=line, y=RADIUS + 4)


def _label(text: str) -> str:
    return one_line(text, _LABEL_CELLS)


def _ending(span: Span) -> str:
    """A call that went well needs only its tick."""
    return "" if span.status == "ok" and span.kind != "run" else _label(span.ending)
