"""The events that `Session.stream` and `Run.events` give."""

from greenroom.actors._runs.events import (
    ApprovalDecided,
    ApprovalRequested,
    ChildRequested,
    Event,
    LimitReached,
    Replied,
    ReplyRejected,
    RunEnded,
    RunStarted,
    TextDelta,
    TextReset,
    ToolFinished,
    ToolProgress,
    ToolStarted,
)

__all__ = [
    "ApprovalDecided",
    "ApprovalRequested",
    "ChildRequested",
    "Event",
    "LimitReached",
    "Replied",
    "ReplyRejected",
    "RunEnded",
    "RunStarted",
    "TextDelta",
    "TextReset",
    "ToolFinished",
    "ToolProgress",
    "ToolStarted",
]
