"""Splits the body of a response into events, without I/O."""

import codecs
import re
from collections.abc import Iterator
from io import StringIO

from attrs import frozen

from greenroom.effects._models.reading import limits

_LINE_END = re.compile(r"\r\n|\r|\n")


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
        self._data = StringIO()

    def feed(self, data: bytes) -> Iterator[Event]:
        """The events that `data` completes."""
        self._bytes_seen += len(data)
        limits.check_size(self._bytes_seen, limits.MAX_BODY_BYTES, "bytes")
        text = self._utf8.decode(data)
        if self._is_document is None and (text := text.lstrip()):
            self._is_document = text[0] in "{[<"
        if self._is_document:
            self._extend_line(text)
        elif text:
            yield from self._take_text(text)

    def finish(self) -> Iterator[Event | Document]:
        """What is left at the end of the body."""
        rest = self._line.getvalue() + self._utf8.decode(b"", final=True)
        if self._is_document:
            yield Document(rest)
            return
        if rest:
            yield from self._take_line(rest)
        yield from self._end_event(terminated=False)

    def _take_text(self, text: str) -> Iterator[Event]:
        ends_split_crlf = self._after_carriage_return and text[0] == "\n"
        self._after_carriage_return = text[-1] == "\r"
        *lines, rest = _LINE_END.split(text[1:] if ends_split_crlf else text)
        if lines and self._line.tell():
            lines[0] = self._line.getvalue() + lines[0]
            self._line = StringIO()
        for line in lines:
            yield from self._take_line(line)
        self._extend_line(rest)

    def _extend_line(self, text: str) -> None:
        self._line.write(text)
        limits.check_size(self._line.tell(), limits.MAX_EVENT_CHARACTERS, "characters at once")

    def _take_line(self, line: str) -> Iterator[Event]:
        field, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            yield from self._end_event(terminated=True)
        elif field == "data":
            self._data.write(value + "\n")
            limits.check_size(self._data.tell(), limits.MAX_EVENT_CHARACTERS, "characters at once")
        elif field == "event":
            self._name = value
        # The standard ignores these two, but a failure must not pass for a finished reply.
        elif field == "error":
            yield Event("error", value)
        elif field.startswith('{"error"'):
            yield Event("error", line)

    def _end_event(self, *, terminated: bool) -> Iterator[Event]:
        name, self._name = self._name, ""
        if data := self._data.getvalue():
            self._data = StringIO()
            yield Event(name or "message", data[:-1], terminated)
