"""Why a message was not sent."""

from collections.abc import Sequence

from greenroom.effects._errors import GreenroomError


class MessageRefused(GreenroomError):
    """A message did not reach the sessions whose ids are in `recipients`."""

    def __init__(self, message: str, *, recipients: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.recipients = tuple(recipients)


class Deadlock(MessageRefused):
    """To wait for this reply would close a `cycle` of sessions, each waiting for the next."""

    def __init__(self, cycle: Sequence[str]) -> None:
        super().__init__(
            f"Deadlock: {' waits for '.join(map(repr, cycle))}. The question was withdrawn. "
            "Answer with what you have, or send a message that needs no reply.",
            recipients=cycle[1:2],
        )
        self.cycle = tuple(cycle)
