"""The events that `Session.stream` and `Run.events` give."""

from greenroom.actors._runs.events import (
    ApprovalDecided,
    ApprovalRequested,
    CallInDoubt,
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
    "CallInDoubt",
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
