"""Draws sessions, as a page or a part of one. It knows nothing of where they come from."""

from greenroom._timeline.axis import Scale
from greenroom._timeline.page import add_timeline, render
from greenroom._timeline.parts import Lane, Mark, Moment, Span, SpanKind, Status, Timeline
from greenroom._timeline.text import counted, duration

__all__ = [
    "Lane",
    "Mark",
    "Moment",
    "Scale",
    "Span",
    "SpanKind",
    "Status",
    "Timeline",
    "add_timeline",
    "counted",
    "duration",
    "render",
]
