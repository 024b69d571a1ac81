"""The rule that every provider holds a history to: each call, then its one result, in order."""

from collections.abc import Sequence

from greenroom.kernel._values.history import History
from greenroom.kernel._values.messages import Message


def _owed_before(history: History, end: int) -> str | None:
    """Check the results just before `end`, and give the id of a call that still lacks its own."""
    start = end
    while start and history[start - 1].role == "tool":
        start -= 1
    calls = iter(history[start - 1].calls if start else ())
    for position in range(start, end):
        given, call = history[position].call_id or "", next(calls, None)
        if call is None:
            raise ValueError(f"message {position} is a result for {given!r}, which awaits none")
        if given != call.id:
            raise ValueError(f"message {position} should be the result of call {call.id!r}")
    unanswered = next(calls, None)
    return unanswered.id if unanswered else None


def _check_position(history: History, position: int) -> None:
    """Results are checked together, by what follows them, so that many cost no more each."""
    if history[position].role != "tool" and (owed := _owed_before(history, position)) is not None:
        raise ValueError(f"message {position} should be the result of call {owed!r}")


def check_pairing(messages: Sequence[Message]) -> None:
    """Raise ValueError unless every call is followed by exactly one result, in call order."""
    history = messages if isinstance(messages, History) else History(messages)
    history.derive(_check_position)
    owed = _owed_before(history, len(history))
    if owed is not None:
        raise ValueError(f"call {owed!r} has no result")
