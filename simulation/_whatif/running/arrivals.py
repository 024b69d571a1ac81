"""One arrival: its luck, and what it has spent its time on."""

import struct
from collections import Counter
from contextvars import ContextVar
from hashlib import blake2b
from typing import Literal, NamedTuple, TypeAlias

from attrs import Factory, define

Step: TypeAlias = tuple[str, ...]
"""The nodes and sub-agents that lead to a run. The root's is empty."""
Kind: TypeAlias = Literal["model", "tool", "people", "other"]
Phase: TypeAlias = Literal["work", "queue", "back-off"]

_FOUR_NUMBERS = struct.Struct("<4I")


class Activity(NamedTuple):
    """Something that takes time."""

    step: Step
    kind: Kind
    name: str
    phase: Phase


class Span(NamedTuple):
    """One spell of an activity."""

    start: float
    end: float
    activity: Activity


class Luck(NamedTuple):
    """Independent numbers between 0 and 1, for one call."""

    time: float
    failure: float
    input_tokens: float
    output_tokens: float


@define(eq=False)
class Arrival:
    """Its luck depends on where a call stands in it, and not on the order of calls.

    So each configuration meets the same slow calls and the same failures.
    """

    seed: int
    number: int
    is_measured: bool
    spans: list[Span] = Factory(list)
    _calls: Counter[tuple[Step, str]] = Factory(Counter)

    def luck(self, place: Step, what: str, attempt: int = 0) -> Luck:
        """That of the next call of `what`, or of another attempt at the latest."""
        self._calls[place, what] += not attempt
        key = repr((self.seed, self.number, place, what, self._calls[place, what], attempt))
        digest = blake2b(key.encode(), digest_size=_FOUR_NUMBERS.size).digest()
        return Luck(*((each + 0.5) / 2**32 for each in _FOUR_NUMBERS.unpack(digest)))

    def spent(self, start: float, end: float, activity: Activity) -> None:
        """Note a span, if it could be on a critical path."""
        if self.is_measured and end > start:
            self.spans.append(Span(start, end, activity))


current_arrival: ContextVar[Arrival] = ContextVar("current_arrival")
"""Every job of a tree has the context variables of whoever started it."""
