"""The messages that a kernel holds, and views of them that cost nothing to take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar, overload

from attrs import frozen

from greenroom.kernel._values.messages import Message, estimate_tokens

T = TypeVar("T")

STATE_TURN = "state"
"""The `code` of the message that ends a prompt with the task's state."""
CUT_OFF = "cut_off"
"""The `code` of a reply that ran into the limit on its length."""


@frozen
class Entry:
    """The message at `position` of the conversation, or if `shortened` what stands in for it."""

    position: int
    message: Message
    shortened: bool = False


class Transcript:
    """What is left of a conversation of `count` messages. It only grows, so a view is a length.

    Compaction makes a new one. `settled` are the positions of the messages that it began with, and
    the rest follow on from one another.
    """

    __slots__ = (
        "count",
        "derived",
        "messages",
        "replies_left_out",
        "settled",
        "shortened",
        "tokens",
    )

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.messages = list(messages)
        self.count = len(self.messages)
        self.tokens = sum(map(estimate_tokens, self.messages))
        self.derived: dict[object, list[Any]] = {}
        self.settled: tuple[int, ...] = ()
        self.shortened: tuple[int, ...] = ()
        self.replies_left_out = 0

    def append(self, message: Message, *, shortened: bool = False) -> None:
        """Add the next message, or what stands in for it."""
        if shortened:
            self.shortened += (self.count,)
        self.messages.append(message)
        self.count += 1
        self.tokens += estimate_tokens(message)

    @property
    def since(self) -> int:
        """The position from which it has every message."""
        return self.count - len(self.messages) + len(self.settled)

    def entries(self) -> list[Entry]:
        """Its messages with their positions."""
        positions = chain(self.settled, range(self.since, self.count))
        shortened = set(self.shortened)
        pairs = zip(positions, self.messages, strict=True)
        return [Entry(at, message, at in shortened) for at, message in pairs]

    def reduced_to(self, kept: Sequence[Entry]) -> "Transcript":
        """The same conversation, of which only these entries are left."""
        reduced = Transcript(entry.message for entry in kept)
        reduced.count = self.count
        reduced.settled = tuple(entry.position for entry in kept)
        reduced.shortened = tuple(entry.position for entry in kept if entry.shortened)
        dropped = sum(map(is_reply, self.messages)) - sum(map(is_reply, reduced.messages))
        reduced.replies_left_out = self.replies_left_out + dropped
        return reduced

    def view_before(self, position: int, state_turn: str = "") -> "History":
        """What it holds of the conversation's first `position` messages."""
        view = History(self, state_turn)
        view._length = sum(at < position for at in self.settled) + max(0, position - self.since)
        view.estimated_tokens -= sum(map(estimate_tokens, self.messages[view._length :]))
        return view


def is_reply(message: Message) -> bool:
    """Whether this is all that a model wrote in one call."""
    return message.role == "assistant" and (not message.incomplete or message.code == CUT_OFF)


class History(Sequence[Message]):
    """The messages of a prompt as they stood at one moment, and last any `state_turn`."""

    __slots__ = ("_length", "_transcript", "estimated_tokens", "state_turn")

    def __init__(self, messages: Iterable[Message] | Transcript = (), state_turn: str = "") -> None:
        transcript = messages if isinstance(messages, Transcript) else Transcript(messages)
        self._transcript = transcript
        self._length = len(transcript.messages)
        self.estimated_tokens = transcript.tokens
        self.state_turn: Message | None = None
        if state_turn:
            self.state_turn = Message("user", state_turn, code=STATE_TURN)
            self.estimated_tokens += estimate_tokens(self.state_turn)

    @property
    def replies_left_out(self) -> int:
        """How many of the model's replies are no longer in its prompt."""
        return self._transcript.replies_left_out

    def has_kept(self, position: int) -> bool:
        """Whether the message at this place in the conversation outlasted the last reduction."""
        return position in self._transcript.settled

    def derive(self, function: Callable[["History", int], T]) -> Iterator[T]:
        """`function(history, position)` for each message, computed once between compactions.

        Later views reuse the results, so a message is encoded or checked once however many
        prompts it is part of. The function may look back from its position, never ahead.
        """
        results = self._transcript.derived.setdefault(function, [])
        for position in range(len(results), self._length):
            results.append(function(self, position))
        stable = islice(results, self._length)
        if self.state_turn is None:
            return stable
        return chain(stable, [function(self, self._length)])

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        if type(index) is int and 0 <= index < self._length:
            return self._transcript.messages[index]
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        position = range(len(self))[index]
        if position == self._length and self.state_turn is not None:
            return self.state_turn
        return self._transcript.messages[position]

    def __len__(self) -> int:
        return self._length if self.state_turn is None else self._length + 1

    def __iter__(self) -> Iterator[Message]:
        stable = islice(self._transcript.messages, self._length)
        return stable if self.state_turn is None else chain(stable, [self.state_turn])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"History({list(self)!r})"
