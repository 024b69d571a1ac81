"""Finds a model's query in text, with RE2: it takes linear time, and lets go of the GIL."""

import unicodedata
from collections.abc import Iterator

import re2  # type: ignore[import-untyped]
from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.stopping import Stop

# One call of the engine cannot be stopped, and at worst takes the product of these two in steps.
_MAX_INSTRUCTIONS = 20_000
_WINDOW_BYTES = 32 * 1024
_OVERLAP_BYTES = 8 * 1024


@frozen
class Place:
    """Where a match starts. Both count from 1, and the column is in characters."""

    line: int
    column: int


class Query:
    """Literal text or a regular expression. Raises `ToolError` if it is a bad one."""

    def __init__(self, query: str, *, regex: bool, ignore_case: bool) -> None:
        options = re2.Options()
        options.case_sensitive = not ignore_case
        options.never_nl = options.never_capture = True
        options.log_errors = False
        expression = query.encode() if regex else _any_spelling(query)
        try:
            # Alone first, so that an error quotes only what the model wrote.
            re2.compile(expression, options)
            self._pattern = re2.compile(b"(?m)" + expression, options)
        except re2.error as error:
            raise failure(
                f"The regular expression is not valid: {error.args[0].decode(errors='replace')}."
                " The syntax is RE2's, which has no lookaround or backreferences."
                " For plain text, turn regex off."
            ) from error
        if self._pattern.programsize > _MAX_INSTRUCTIONS:
            raise failure("The regular expression is too large. Use smaller counts in {}.")

    def places(self, text: str, stop: Stop) -> Iterator[Place]:
        """The first match of each line that has one. The lines of `text` end with LF."""
        data = text.removesuffix("\n").encode()
        line, line_start, offset = 1, 0, 0
        while text and (found := self._next_match(data, offset, stop)) is not None:
            line += data.count(b"\n", line_start, found)
            line_start = data.rfind(b"\n", 0, found) + 1
            yield Place(line, len(data[line_start:found].decode(errors="ignore")) + 1)
            if not (offset := data.find(b"\n", found) + 1):
                return

    def _next_match(self, data: bytes, offset: int, stop: Stop) -> int | None:
        while True:
            stop.check()
            end = offset + _WINDOW_BYTES
            if match := self._pattern.search(data, offset, end):
                return int(match.start())
            if end >= len(data):
                return None
            offset = data.rfind(b"\n", offset, end) + 1 or end - _OVERLAP_BYTES


def _any_spelling(text: str) -> bytes:
    """Nobody can see whether an accent is part of its letter or follows it."""
    spellings = {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
    return b"|".join(re2.escape(spelling.encode()) for spelling in sorted(spellings))
