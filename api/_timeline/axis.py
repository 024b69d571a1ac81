"""Where each moment goes, from left to right.

Agents work in bursts that take no time, between waits of milliseconds or of weeks, so distance
cannot stand for time. Instead each moment lies to the right of the one before, by as little as
leaves every label readable, and each wait is a band whose width grows with its logarithm.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from attrs import Factory, define, evolve, frozen

from greenroom._timeline.parts import Lane, Mark, Moment, Span
from greenroom._timeline.shapes import RADIUS, chip_reach, head_width, tail_width
from greenroom._timeline.text import duration, width_of

_MARGIN = 16
_GAP = 8
# Moments in different lanes cannot collide, so the more there are, the closer they stand.
_ROOM_FOR_STEPS = 2000


@frozen(kw_only=True)
class Scale:
    """A wait of up to `shortest_wait` seconds has no band, and counts with the next.

    A plot is stretched to at least `narrowest` pixels, so that it does not huddle in a corner.
    """

    shortest_wait: float = 0.0
    narrowest: int = 800


@frozen
class Wait:
    """The band in which the clock moves on by `seconds`, to `until`."""

    left: int
    right: int
    seconds: float
    until: float


@frozen
class Axis:
    """The position of every moment and wait, in pixels."""

    x: Mapping[Moment, int]
    waits: Sequence[Wait]
    width: int


@define
class _Happenings:
    lanes: set[str] = Factory(set)
    starts: list[Span] = Factory(list)
    ends: list[Span] = Factory(list)
    marks: list[tuple[str, Mark]] = Factory(list)


def axis_of(lanes: Sequence[Lane], scale: Scale = Scale()) -> Axis:
    """Place the moments of `lanes`."""
    moments = _by_moment(lanes)
    step = max(1, min(_GAP, _ROOM_FOR_STEPS // max(1, len(moments))))
    placer = _Placer(step, scale)
    for moment in sorted(moments):
        placer.place(moment, moments[moment])
    return placer.axis()


def _by_moment(lanes: Sequence[Lane]) -> dict[Moment, _Happenings]:
    moments: dict[Moment, _Happenings] = defaultdict(_Happenings)
    for lane in lanes:
        for span in lane.spans:
            moments[span.start].starts.append(span)
            moments[span.end].ends.append(span)
            for moment in (span.start, span.end):
                moments[moment].lanes.add(lane.id)
        for mark in (*lane.marks, *(mark for span in lane.spans for mark in span.cancels)):
            moments[mark.at].marks.append((lane.id, mark))
            moments[mark.at].lanes.add(lane.id)
    return moments


class _Placer:
    def __init__(self, step: int, scale: Scale) -> None:
        self._step = step
        self._scale = scale
        self._placed: dict[Moment, int] = {}
        self._waits: list[Wait] = []
        self._x = _MARGIN
        self._seconds = 0.0
        self._lane_ends: dict[str, int] = defaultdict(int)
        self._chip_ends: dict[str, int] = defaultdict(int)
        # Every mark but a fault draws a line down the page, which must not cross out any text.
        self._last_label_end = 0
        self._last_line_end = 0

    def place(self, moment: Moment, here: _Happenings) -> None:
        if moment.seconds > self._seconds + self._scale.shortest_wait:
            self._wait_until(moment.seconds)
        self._x = self._placed[moment] = x = self._leftmost(here)
        for lane in here.lanes:
            self._lane_ends[lane] = x
        for span in here.starts:
            self._last_label_end = max(self._last_label_end, x + head_width(span))
        for lane, mark in here.marks:
            end = self._chip_ends[lane] = x + chip_reach(mark)
            if mark.kind == "fault":
                self._last_label_end = max(self._last_label_end, end)
            else:
                self._last_line_end = max(self._last_line_end, end)

    def axis(self) -> Axis:
        right = max(self._x, self._last_label_end, self._last_line_end)
        stretch = max(1, self._scale.narrowest / (right + _MARGIN))
        x = {moment: round(at * stretch) for moment, at in self._placed.items()}
        waits = [
            evolve(wait, left=round(wait.left * stretch), right=round(wait.right * stretch))
            for wait in self._waits
        ]
        return Axis(x, waits, round((right + _MARGIN) * stretch))

    def _leftmost(self, here: _Happenings) -> int:
        bounds = [self._x + self._step, *(self._lane_ends[lane] + _GAP for lane in here.lanes)]
        for span in here.ends:
            head_end = self._placed.get(span.start, self._x) + head_width(span)
            bounds.append(max(head_end, self._last_line_end + _GAP) + tail_width(span))
        for lane, mark in here.marks:
            bounds.append(self._chip_ends[lane] + RADIUS + _GAP)
            if mark.kind != "fault":
                bounds.append(self._last_label_end + RADIUS)
            if mark.kind == "spread":
                bounds.append(self._x + 3 * RADIUS)
        return max(bounds)

    def _wait_until(self, until: float) -> None:
        seconds = until - self._seconds
        width = max(width_of(f"+{duration(seconds)}") + 12, round(56 + 12 * math.log10(seconds)))
        left = self._x + RADIUS + 1
        self._waits.append(Wait(left, left + width, seconds, until))
        self._x, self._seconds = left + width + _GAP // 2, until
