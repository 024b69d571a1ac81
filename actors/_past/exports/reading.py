"""Turns bytes, in pieces of any size, into the lines of an export."""

import codecs
import json
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import trio

from greenroom.actors._past.errors import ImportRefused
from greenroom.actors._past.exports import lines
from greenroom.effects._bridge.iterating import iterate_from_trio
from greenroom.kernel._values.messages import parse_object

Source: TypeAlias = bytes | Iterable[bytes] | AsyncIterable[bytes]
L = TypeVar("L", bound=lines.Line)

_BYTES_THAT_SHOW_THE_ENCODING = 4
_LONGEST_HEADER = 64 * 1024
_AGAIN = "Use the export as it was written, or export the session again."
_NOT_OURS = (
    "this is not a Greenroom export, which is JSON Lines with its header alone on the first line. "
    "Give what `greenroom export` or export() wrote, with nothing around it."
)


class Reader:
    """Reads one line ahead. Every refusal names the line that was read last."""

    def __init__(self, source: Source, max_bytes: int) -> None:
        if isinstance(source, str) or not isinstance(source, Iterable | AsyncIterable):
            raise _not_bytes(source)
        self._pieces: Iterator[bytes] | AsyncIterator[bytes] = (
            iterate_from_trio(source)
            if isinstance(source, AsyncIterable)
            else iter([source] if isinstance(source, bytes) else source)
        )
        self.source_failed = False
        """Whether an exception came from the source, and so says nothing about the export."""
        self._max_bytes = max_bytes
        self._size = 0
        self._decoder: codecs.IncrementalDecoder | None = None
        self._texts: deque[str] = deque()
        self._unended: list[str] = []
        self._is_drained = False
        self._coder = lines.Coder()
        self._has_header = False
        self._ahead: lines.Line | None = None
        self._number = 0

    def refusal(self, why: str) -> ImportRefused:
        """The error for the present line."""
        return ImportRefused(max(1, self._number), why)

    def damage(self, what: str) -> ImportRefused:
        """The same, for a line that Greenroom did not write so."""
        return self.refusal(f"{what.rstrip('.')}. {_AGAIN}")

    async def take(self, declared: type[L]) -> L | None:
        """The next line, if it is of this type."""
        line = self._ahead or await self._next_line()
        if isinstance(line, declared):
            self._ahead = None
            return line
        self._ahead = line
        return None

    async def finish(self) -> None:
        """Take the last line."""
        if await self.take(lines.End) is None:
            raise self.damage("it is out of place")
        if await self._next_text() is not None:
            raise self.refusal("there is more after the end. Import one export at a time.")

    async def _next_line(self) -> lines.Line:
        await trio.lowlevel.checkpoint()
        text = await self._next_text()
        fields = None if text is None else _parsed(text)
        if not self._has_header:
            self._check_header(fields or {})
        if text is None or (fields is None and self._is_drained and not self._texts):
            raise self.damage("the export is cut short here")
        if fields is None:
            raise self.damage("it is not a JSON object in UTF-8")
        try:
            return self._coder.decode(fields)
        except (ValueError, RecursionError) as error:
            raise self.damage(str(error)) from None

    def _check_header(self, fields: dict[str, Any]) -> None:
        version = fields.get("version")
        if fields.get("kind") != lines.HEADER_KIND:
            raise self.refusal(_NOT_OURS if self._size else f"the input is empty. {_AGAIN}")
        if type(version) is not int:
            raise self.damage("its version was changed")
        if version != lines.VERSION:
            raise self.refusal(
                f"the export has version {version}, and this Greenroom reads version "
                f"{lines.VERSION}. Upgrade Greenroom to import it."
            )
        self._has_header = True

    async def _next_text(self) -> str | None:
        """The next line that is not blank."""
        while self._texts or not self._is_drained:
            if not self._texts:
                await self._read_more()
                continue
            self._number += 1
            if text := self._texts.popleft().strip():
                return text
        return None

    async def _read_more(self) -> None:
        if not self._has_header and self._size > _LONGEST_HEADER:
            raise self.refusal(_NOT_OURS)
        data = await self._next_piece()
        if self._decoder is None:
            while len(data) < _BYTES_THAT_SHOW_THE_ENCODING and not self._is_drained:
                data += await self._next_piece()
            # What cannot be decoded fails the check of its line.
            self._decoder = codecs.getincrementaldecoder(json.detect_encoding(data))("replace")
        *ended, rest = self._decoder.decode(data, self._is_drained).split("\n")
        for text in ended:
            self._texts.append("".join([*self._unended, text]))
            self._unended.clear()
        self._unended.append(rest)
        if self._is_drained and (last := "".join(self._unended)):
            self._texts.append(last)

    async def _next_piece(self) -> bytes:
        await trio.lowlevel.checkpoint()
        pieces, self.source_failed = self._pieces, True
        piece = next(pieces, None) if isinstance(pieces, Iterator) else await anext(pieces, None)
        if not isinstance(piece, bytes | bytearray | None):
            raise _not_bytes(piece)
        self.source_failed = False
        if piece is None:
            self._is_drained = True
            return b""
        self._size += len(piece)
        if self._size > self._max_bytes:
            raise ImportRefused(
                self._number + 1,
                f"the export is over the limit of {self._max_bytes:,} bytes. If you trust it, "
                "raise max_bytes= (--max-bytes).",
            )
        return bytes(piece)


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return parse_object(text)
    except ValueError:  # A number of too many digits, or half of a surrogate pair.
        return None


def _not_bytes(value: object) -> TypeError:
    return TypeError(
        f"An export is bytes, whole or in pieces, not {type(value).__name__}. For a file, give "
        'open(path, "rb").'
    )
