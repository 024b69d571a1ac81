"""The rule that every provider holds a history to: each call, then its one result, in order."""

from collections.abc import Sequence

from greenroom.kernel._values.history import History
from greenroom.kernel._values.messages import Message


def _owed_before(history: History, position: int) -> str | None:
    """The id of the call whose result must stand at `position`, if one must."""
    for answered in range(position):
        message = history[position - 1 - answered]
        if message.role != "tool":
            return message.calls[answered].id if answered < len(message.calls) else None
    return None


def _check_position(history: History, position: int) -> None:
    owed = _owed_before(history, position)
    message = history[position]
    given = (message.call_id or "") if message.role == "tool" else None
    if given == owed:
        return
    if owed is None:
        raise ValueError(f"message {position} is a result for {given!r}, which awaits none")
    raise ValueError(f"message {position} should be the result of call {owed!r}")


def check_pairing(messages: Sequence[Message]) -> None:
    """Raise ValueError unless every call is followed by exactly one result, in call order."""
    history = messages if isinstance(messages, History) else History(messages)
    history.derive(_check_position)
    owed = _owed_before(history, len(history))
    if owed is not None:
        raise ValueError(f"call {owed!r} has no result")
