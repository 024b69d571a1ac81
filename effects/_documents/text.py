"""Text as editors save it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]

MAX_BYTES = 8 * 1024 * 1024


@contextmanager
def errors_in(place: object) -> Iterator[None]:
    """Put the name of a file or a key before the text of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def read_text(file: Path, *, most: int = MAX_BYTES) -> str:
    """The text of a file of up to `most` bytes. Raises OSError or ValueError."""
    with file.open("rb") as stream:
        data = stream.read(most + 1)
    if len(data) > most:
        raise ValueError(f"it has more than {most:,} bytes. Make it smaller.")
    return decode_text(data)


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, without its byte-order mark and with LF line ends."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"it is not Unicode text, at line {line}. Save it as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
