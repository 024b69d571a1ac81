"""Draws sessions as one self-contained web page. It knows nothing of where they come from."""

from greenroom._timeline.page import render
from greenroom._timeline.parts import Lane, Mark, Moment, Span, SpanKind, Status, Timeline
from greenroom._timeline.text import duration

__all__ = [
    "Lane",
    "Mark",
    "Moment",
    "Span",
    "SpanKind",
    "Status",
    "Timeline",
    "duration",
    "render",
]
