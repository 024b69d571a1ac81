"""Splits the body of a response into events, without I/O."""

import codecs
from collections.abc import Sequence
from io import StringIO

from attrs import frozen

from greenroom.effects._models.reading import limits
from greenroom.kernel._values.packing import packed


@packed
@frozen
class Event:
    """A server-sent event. It is not `terminated` if the body ended in the middle of it."""

    name: str
    data: str
    terminated: bool = True


@frozen
class Document:
    """A whole body that is not an event stream."""

    text: str


class BodyDecoder:
    """Reads server-sent events, or the single document that some servers send instead.

    Content types are often wrong, so the first character decides. Size limits raise `ModelError`.
    """

    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._bytes_seen = 0
        self._is_document: bool | None = None
        self._after_carriage_return = False
        self._line = StringIO()
        self._name = ""
        self._data: list[str] = []
        self._event_characters = 0

    def feed(self, data: bytes) -> list[Event]:
        """The events that `data` completes."""
        self._bytes_seen += len(data)
        limits.check_size(self._bytes_seen, limits.MAX_BODY_BYTES, "bytes")
        text = self._utf8.decode(data)
        if self._is_document is None and (text := text.lstrip()):
            self._is_document = text[0] in "{[<"
        if self._is_document:
            self._extend_line(text)
        elif text:
            return self._take_lines(self._whole_lines(text))
        return []

    def finish(self) -> Sequence[Event | Document]:
        """What is left at the end of the body."""
        rest = self._line.getvalue() + self._utf8.decode(b"", final=True)
        if self._is_document:
            return [Document(rest)]
        events = self._take_lines([rest] if rest else [])
        if self._data:
            events.append(self._event(terminated=False))
        return events

    def _whole_lines(self, text: str) -> list[str]:
        ends_split_crlf = self._after_carriage_return and text[0] == "\n"
        self._after_carriage_return = text[-1] == "\r"
        if ends_split_crlf:
            text = text[1:]
        *lines, rest = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if lines and self._line.tell():
            lines[0] = self._line.getvalue() + lines[0]
            self._line = StringIO()
        if rest:
            self._extend_line(rest)
        return lines

    def _extend_line(self, text: str) -> None:
        self._line.write(text)
        limits.check_size(self._line.tell(), limits.MAX_EVENT_CHARACTERS, "characters at once")

    def _take_lines(self, lines: list[str]) -> list[Event]:
        events = []
        for line in lines:
            field, _, value = line.partition(":")
            value = value.removeprefix(" ")
            if not line:
                if self._data:
                    events.append(self._event(terminated=True))
                self._name, self._data, self._event_characters = "", [], 0
            elif field == "data":
                self._data.append(value)
                self._event_characters += len(line)
                limits.check_size(
                    self._event_characters, limits.MAX_EVENT_CHARACTERS, "characters at once"
                )
            elif field == "event":
                self._name = value
            # The standard ignores these two, but a failure must not pass for a finished reply.
            elif field == "error":
                events.append(Event("error", value))
            elif field.startswith('{"error"'):
                events.append(Event("error", line))
        return events

    def _event(self, *, terminated: bool) -> Event:
        return Event(self._name or "message", "\n".join(self._data), terminated)
