"""A tool's errors, and how much of them a model may read."""

import logging
from contextlib import suppress

from greenroom.effects._bridge.errors import CutShort, WrongLibrary
from greenroom.effects._errors import GreenroomError

_logger = logging.getLogger("greenroom.tools")


class ToolError(GreenroomError):
    """Raise this in a tool to tell the model what went wrong.

    Its text goes to the model. Of any other exception the model learns only the type.
    With `nothing_happened`, the call's idempotency key is freed, where it would be in doubt.
    """

    def __init__(self, *message: object, nothing_happened: bool = False) -> None:
        super().__init__(*message)
        self.nothing_happened = nothing_happened


class Blocked(ToolError):
    """Raise this in a hook, a tool or an executor to refuse, for the reason in its text.

    A blocked tool call is `denied`, and the model reads why. A blocked model call ends the run.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason, nothing_happened=True)


class UserInterrupt(ToolError):
    """Raise this in a tool whose user says that the model's step was the wrong one.

    The turn leaves the prompt and is not counted. The model is told why, and which calls did run.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason, nothing_happened=True)


class InDoubt(ToolError):
    """Raise this in a tool or an executor that cannot tell whether its effect took place."""


def disclose(error: BaseException, culprit: str) -> str:
    """What a model may know of an error in `culprit`. What it may not know is logged."""
    # If its `__str__` fails too, the call must still be reported as one that ran.
    with suppress(Exception):
        if isinstance(error, ToolError | WrongLibrary | CutShort) and (text := str(error)):
            return text
    _logger.error("%s failed", culprit, exc_info=error)
    return f"{culprit} failed with {type(error).__name__}."
