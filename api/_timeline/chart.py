"""Draws the lanes: names down the left, the clock along the top, and the plot between them."""

import json
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from greenroom._text import safe_text
from greenroom._timeline.axis import Axis, Scale, axis_of
from greenroom._timeline.markup import add
from greenroom._timeline.parts import Details, Lane, Mark, Moment, Span
from greenroom._timeline.rows import Bar, Strip, strips_of
from greenroom._timeline.shapes import RADIUS, draw_bar, draw_chip
from greenroom._timeline.text import duration, one_line, width_of

_CLOCK_HEIGHT = 32
_NAME_CELLS = 18
_INDENT = 14
_DEEPEST_INDENT = 10
_KINDS = {"run": "Run", "model": "Model call", "tool": "Tool call", "approval": "Approval"}


def draw_chart(parent: Element, lanes: Sequence[Lane], scale: Scale) -> None:
    """Append the chart of `lanes`, of which there is at least one."""
    axis, strips = axis_of(lanes, scale), strips_of(lanes)
    height = strips[-1].bottom
    sheet = add(add(parent, "div", "chart"), "div", "sheet")
    add(sheet, "div", "corner", "Session")
    _draw_clock(add(sheet, "svg", "clock", width=axis.width, height=_CLOCK_HEIGHT), axis)
    names_width = _indent(max(strip.depth for strip in strips)) + width_of("m" * _NAME_CELLS) + 24
    _draw_names(add(sheet, "svg", "names", width=names_width, height=height), strips)
    plot = add(sheet, "svg", "plot", width=axis.width, height=height, role="application")
    plot.set("aria-label", "Timeline. The arrow keys move between its items.")
    _Plot(plot, axis, strips).draw()


def _draw_clock(clock: Element, axis: Axis) -> None:
    for wait in axis.waits:
        band = add(clock, "g", "wait")
        add(band, "title", text=f"The clock moves on to {wait.until:,.10g} s")
        add(band, "rect", x=wait.left, width=wait.right - wait.left, height=_CLOCK_HEIGHT)
        add(band, "text", text=f"+{duration(wait.seconds)}", x=(wait.left + wait.right) // 2, y=20)
    starts = [(8, 0.0), *((wait.right, wait.until) for wait in axis.waits)]
    ends = [*(wait.left for wait in axis.waits), axis.width]
    for (left, seconds), right in zip(starts, ends, strict=True):
        reading = f"at {duration(seconds)}"
        if width_of(reading) + 16 <= right - left:
            add(clock, "text", "reading", reading, x=left + 8, y=20)


def _draw_names(names: Element, strips: Sequence[Strip]) -> None:
    by_id = {strip.lane.id: strip for strip in strips}
    for strip in strips:
        lane, x, y = strip.lane, _indent(strip.depth), strip.first_y
        name = add(names, "g", "name")
        add(name, "title", text=f"{lane.title} {lane.id}")
        add(name, "rect", y=strip.top, width="100%", height=strip.bottom - strip.top)
        add(name, "text", "agent", one_line(lane.title, _NAME_CELLS), x=x + 10, y=y + 4)
        add(name, "text", "session", one_line(lane.id, _NAME_CELLS), x=x + 10, y=y + 22)
        add(name, "circle", cx=x, cy=y, r=3)
        if strip.depth:
            above = by_id[lane.parent or ""]
            branch = f"M{_indent(above.depth)} {above.first_y + 3}V{y}H{x - 3}"
            add(names, "path", "branch", d=branch)
        _draw_divider(names, strip)


def _indent(depth: int) -> int:
    return 16 + min(depth, _DEEPEST_INDENT) * _INDENT


def _draw_divider(parent: Element, strip: Strip) -> None:
    add(parent, "rect", "divider", y=strip.bottom - 1, width="100%", height=1)


class _Plot:
    def __init__(self, plot: Element, axis: Axis, strips: Sequence[Strip]) -> None:
        self._axis = axis
        self._strips = strips
        self._height = strips[-1].bottom
        self._runs = {bar.span.id: bar for s in strips for bar in s.bars if bar.span.id}
        self._behind = add(plot, "g")
        self._lanes = add(plot, "g")
        self._in_front = add(plot, "g", "lines")

    def draw(self) -> None:
        for wait in self._axis.waits:
            width = wait.right - wait.left
            add(self._behind, "rect", "band", x=wait.left, width=width, height=self._height)
        for strip in self._strips:
            _draw_divider(self._behind, strip)
            self._draw_lane(strip)

    def _draw_lane(self, strip: Strip) -> None:
        lane = add(self._lanes, "g", "lane", role="group", data_depth=strip.depth)
        # A page that draws the chart again knows by the keys which item had the focus.
        lane.set("data-key", safe_text(strip.lane.id))
        lane.set("aria-label", safe_text(f"{strip.lane.title} {strip.lane.id}".strip()))
        cancels = [mark.at for span in strip.lane.spans for mark in span.cancels]
        for bar in strip.bars:
            self._draw_span(lane, bar, cancels)
            if parent := self._runs.get(bar.span.parent or ""):
                x = self._axis.x[bar.span.start]
                add(self._behind, "path", "spawn", d=f"M{x - 6} {parent.y}V{bar.y - 5}q0 5 6 5")
            for cancel in bar.span.cancels:
                self._draw_mark(lane, cancel, bar.y)
                self._draw_cancel_lines(cancel, bar, strip)
        for mark in strip.lane.marks:
            self._draw_mark(lane, mark, strip.marks_y)
            if mark.kind in ("crash", "resume"):
                line = f"M{self._axis.x[mark.at]} {strip.marks_y + RADIUS}V{self._height}"
                add(self._in_front, "path", mark.kind, d=line)

    def _draw_span(self, lane: Element, bar: Bar, cancels_in_lane: Sequence[Moment]) -> None:
        span, x = bar.span, self._axis.x
        heading = f"{_KINDS[span.kind]}: {span.ending}"
        details = (*span.details, ("Time", _times(span)))
        item = _add_item(lane, f"span {span.kind} {span.status}", heading, span.label, details)
        item.set("data-key", f"{span.kind} {span.start.order}")
        cancels = [mark.at for mark in span.cancels] if span.kind == "run" else cancels_in_lane
        cuts = (x[at] for at in cancels if span.start < at < span.end)
        cut = min(cuts, default=None) if span.status == "cancelled" else None
        draw_bar(item, span, x[span.start], x[span.end], bar.y, cut)

    def _draw_mark(self, lane: Element, mark: Mark, y: int) -> None:
        details = (*mark.details, ("Time", f"at {mark.at.seconds:,.10g} s"))
        item = _add_item(lane, f"mark {mark.kind}", mark.label, "", details)
        draw_chip(item, mark, self._axis.x[mark.at], y)

    def _draw_cancel_lines(self, cancel: Mark, bar: Bar, strip: Strip) -> None:
        """One line comes from the parent's cancel, and one cuts through the calls in progress."""
        x, parent = self._axis.x[cancel.at], self._runs.get(bar.span.parent or "")
        if cancel.kind == "spread" and parent:
            sources = [mark.at for mark in parent.span.cancels if mark.at < cancel.at]
            if sources:
                left = self._axis.x[max(sources)]
                line = f"M{left} {parent.y + RADIUS}V{bar.y}H{max(left, x - RADIUS)}"
                add(self._in_front, "path", "spread", d=line)
        calls = (other for other in strip.bars if other.span.kind != "run")
        if cut := [call.y for call in calls if call.span.start < cancel.at < call.span.end]:
            add(self._in_front, "path", "cut", d=f"M{x} {bar.y + RADIUS}V{max(cut) + RADIUS}")


def _add_item(lane: Element, classes: str, heading: str, label: str, details: Details) -> Element:
    shown = [(name, safe_text(value)) for name, value in details if value]
    return add(
        lane,
        "g",
        f"item {classes}",
        role="img",
        tabindex=-1,
        aria_label=f"{heading} {one_line(label, 80)}".strip(),
        data_heading=heading,
        data_details=json.dumps(shown, ensure_ascii=False),
    )


def _times(span: Span) -> str:
    start, took = span.start.seconds, span.end.seconds - span.start.seconds
    return f"at {start:,.10g} s" + (f", for {duration(took)}" if took else "")
