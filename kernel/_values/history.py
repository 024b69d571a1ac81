"""An immutable view of a conversation that costs nothing to take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar, overload

from greenroom.kernel._values.messages import Message, estimate_tokens

T = TypeVar("T")


class Transcript:
    """A conversation that only grows, so a view of it is just a length."""

    __slots__ = ("derived", "messages", "tokens")

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.messages = list(messages)
        self.tokens = sum(map(estimate_tokens, self.messages))
        self.derived: dict[object, list[Any]] = {}

    def append(self, message: Message) -> None:
        """Add a message to the end."""
        self.messages.append(message)
        self.tokens += estimate_tokens(message)

    def view_of_first(self, length: int) -> "History":
        """The conversation as it stood when it had `length` messages."""
        view = History(self)
        view._length = length
        view.estimated_tokens -= sum(map(estimate_tokens, self.messages[length:]))
        return view


class History(Sequence[Message]):
    """The messages of a conversation as they stood at one moment."""

    __slots__ = ("_length", "_transcript", "estimated_tokens")

    def __init__(self, messages: Iterable[Message] | Transcript = ()) -> None:
        transcript = messages if isinstance(messages, Transcript) else Transcript(messages)
        self._transcript = transcript
        self._length = len(transcript.messages)
        self.estimated_tokens = transcript.tokens

    def derive(self, function: Callable[["History", int], T]) -> Iterator[T]:
        """`function(history, position)` for each message, computed once per conversation.

        Later views reuse the results, so a message is encoded or checked once however many
        prompts it is part of. The function may look back from its position, never ahead.
        """
        results = self._transcript.derived.setdefault(function, [])
        for position in range(len(results), self._length):
            results.append(function(self, position))
        return islice(results, self._length)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        messages = self._transcript.messages
        if type(index) is int and 0 <= index < self._length:
            return messages[index]
        positions = range(self._length)
        if isinstance(index, slice):
            return [messages[position] for position in positions[index]]
        return messages[positions[index]]

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Message]:
        return islice(self._transcript.messages, self._length)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"History({list(self)!r})"
