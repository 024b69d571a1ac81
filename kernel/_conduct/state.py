"""How far a run has come through its milestones and its rounds."""

from attrs import frozen

from greenroom.kernel._values.endings import Pace


@frozen(kw_only=True)
class MilestoneState:
    """The open phase, its `failures`, and the position `since` which the model has worked on it."""

    index: int = 0
    failures: int = 0
    since: int | None = None
    passed: tuple[str, ...] = ()
    due: bool = False
    """Whether the model has answered, and that answer has yet to be judged."""
    complaint: str = ""
    """What the model was told of the last failure."""


@frozen(kw_only=True)
class RoundState:
    """The round in progress, from 1, and the `pace` that the model has set for its end.

    A run that is not paced is one round.
    """

    number: int = 1
    turns_before: int = 0
    pace: Pace | None = None
    asleep_since_ms: int | None = None
    reopened: int = 0
    """How often the model has answered, and been asked again because there was news."""
