"""Reads a reply as it arrives, without I/O. Each protocol says what its events mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from io import StringIO
from typing import Any

from greenroom.effects._models import lenient_json
from greenroom.effects._models.classify import error_from_event
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.lenient_json import as_object
from greenroom.effects._models.reading.sse import BodyDecoder, Document, Event
from greenroom.effects._models.reading.usage import Tokens
from greenroom.kernel import FailureKind, Opaque, Reply, StopReason, ToolCall
from greenroom.kernel._values.messages import clean_text


class ShownText:
    """The text of a reply, which is passed to `show` as it grows."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._text = StringIO()
        self._half_character = ""

    def __len__(self) -> int:
        return self._text.tell()

    def add(self, text: str) -> int:
        """Append `text`, and give the number of characters that were shown."""
        if not text:
            return 0
        text, self._half_character = self._half_character + text, ""
        # A server that counts in UTF-16 may split a surrogate pair between two events.
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._half_character = text[:-1], text[-1]
        return self._emit(text)

    def finish(self) -> str:
        """All of the text."""
        self._emit(self._half_character)
        return self._text.getvalue()

    def _emit(self, text: str) -> int:
        if text := clean_text(text):
            self._text.write(text)
            self._show(text)
        return len(text)


class ReplyParser(ABC):
    """Parses one reply, streamed or not. `feed` and `finish` raise only `ModelError`.

    The text passed to `show` adds up to the reply's. Opaque parts are marked with `origin`, and
    `tool_names` maps the names that were offered to the real ones.
    """

    def __init__(
        self, show: Callable[[str], None], *, origin: str, tool_names: Mapping[str, str]
    ) -> None:
        self.done = False
        """Whether the server has said that nothing follows."""
        self.complete = False
        """Whether the model has finished, so that the reply outlives a lost connection."""
        self.text = ShownText(show)
        self._origin = origin
        self._tool_names = tool_names
        self._body = BodyDecoder()
        self._tokens = Tokens()
        self._refused = False
        self._cut_off: StopReason | None = None

    def feed(self, data: bytes) -> None:
        """Take the next part of the body. Whatever follows the last event is ignored."""
        if self.done:
            return
        for event in self._body.feed(data):
            self._decode_event(event)
            if self.done:
                break

    def finish(self) -> Reply:
        """The reply, now that the body has ended."""
        for rest in () if self.done else self._body.finish():
            if isinstance(rest, Document):
                self._decode_document(rest.text)
            else:
                self._decode_event(rest)
        if not self.complete:
            raise ModelError(
                "the reply ended before the model had finished.", kind=FailureKind.CONNECTION
            )
        calls, opaque = self._calls_and_opaque_parts()
        ending = StopReason.TOOL_CALLS if calls else StopReason.END
        return Reply(
            text=self.text.finish(),
            calls=calls,
            opaque=opaque,
            stop=self._cut_off or (StopReason.REFUSAL if self._refused else ending),
            input_tokens=self._tokens.input,
            output_tokens=self._tokens.output,
            cached_tokens=self._tokens.cached,
            cache_write_tokens=self._tokens.cache_write,
        )

    @abstractmethod
    def _take_event(self, event: dict[str, Any], name: str) -> None:
        """Take one event of a stream. `name` is its type."""

    @abstractmethod
    def _take_document(self, document: dict[str, Any]) -> bool:
        """Take a body that was not streamed, and say whether it was a reply at all."""

    @abstractmethod
    def _calls_and_opaque_parts(self) -> tuple[tuple[ToolCall, ...], tuple[Opaque, ...]]:
        """What the complete reply holds besides its text."""

    def _take_end_marker(self) -> None:
        self.done = True

    def _decode_event(self, event: Event) -> None:
        data = event.data.strip()
        if event.name == "error":
            raise error_from_event(data)
        if data == "[DONE]":
            self._take_end_marker()
        elif data:
            try:
                fields = as_object(lenient_json.decode(data))
            except ValueError as error:
                # Skipping an event could drop a piece from the middle of a call's arguments.
                if event.terminated and (event.name == "message" or data.startswith("{")):
                    raise _unreadable(data, error) from None
            else:
                _check_for_error(fields, data)
                self._take_event(fields, lenient_json.as_text(fields.get("type")) or event.name)

    def _decode_document(self, text: str) -> None:
        try:
            document = as_object(lenient_json.decode(text))
        except ValueError as error:
            raise _unreadable(text, error) from None
        _check_for_error(document, text)
        if not self._take_document(document):
            raise error_from_event(text)
        self.done = self.complete = True


def _check_for_error(fields: dict[str, Any], text: str) -> None:
    if fields.get("error") or "error" in (fields.get("object"), fields.get("type")):
        raise error_from_event(text)


def _unreadable(text: str, error: ValueError) -> ModelError:
    return ModelError(f"the reply is not usable JSON ({error}): {text}")
