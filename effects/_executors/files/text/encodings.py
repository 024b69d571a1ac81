"""Tells text from binary, and decodes it so that encoding gives the same bytes back."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from attrs import frozen

# A byte that means nothing in its encoding is kept as a lone surrogate.
_LOSSLESS = "surrogateescape"
_STRAY = re.compile("[\udc80-\udcff]")
# Text uses those left out: backspace to carriage return, the end-of-file mark and escape.
_CONTROL_BYTES = bytes([*range(0x08), *range(0x0E, 0x1A), *range(0x1C, 0x20)])


@frozen
class Encoding:
    """A codec, and the byte-order mark that comes before its text."""

    codec: str
    mark: bytes = b""

    def __str__(self) -> str:
        return f"{self.codec} with BOM" if self.mark else self.codec

    def decode(self, data: bytes) -> str:
        """The text of a whole file."""
        return data[len(self.mark) :].decode(self.codec, _LOSSLESS)

    def encode(self, text: str) -> bytes:
        """The bytes of a whole file. Raises UnicodeEncodeError."""
        return self.mark + text.encode(self.codec, _LOSSLESS)

    def show(self, chunks: Iterable[bytes]) -> Iterator[str]:
        """What follows the mark, as a model sees it: with LF line ends and no stray bytes."""
        decoder = codecs.getincrementaldecoder(self.codec)(_LOSSLESS)
        translator = io.IncrementalNewlineDecoder(decoder, translate=True)
        for chunk in chunks:
            yield without_strays(translator.decode(chunk))
        yield without_strays(translator.decode(b"", final=True))


UTF_8 = Encoding("utf-8")
LEGACY = Encoding("windows-1252")
"""It agrees with Latin-1 on every letter, and keeps the bytes of any other code page."""

# The mark of UTF-32-LE starts with that of UTF-16-LE.
_MARKED = (
    Encoding("utf-8", codecs.BOM_UTF8),
    Encoding("utf-32-le", codecs.BOM_UTF32_LE),
    Encoding("utf-32-be", codecs.BOM_UTF32_BE),
    Encoding("utf-16-le", codecs.BOM_UTF16_LE),
    Encoding("utf-16-be", codecs.BOM_UTF16_BE),
)


def without_strays(text: str) -> str:
    """`text` with U+FFFD for each byte that could not be decoded."""
    return text if text.isascii() else _STRAY.sub("\ufffd", text)


def encoding_of(chunks: Iterable[bytes]) -> Encoding | None:
    """The encoding of a whole file, or None if it is binary."""
    rest = iter(chunks)
    head = next(rest, b"")
    whole = chain([head], rest)
    marked = next((each for each in _MARKED if head.startswith(each.mark)), None)
    if marked is not None:
        return marked if marked.codec == "utf-8" or _decodes(whole, marked.codec) else None
    return None if b"\0" in head else _unmarked(whole)


def _decodes(chunks: Iterable[bytes], codec: str) -> bool:
    try:
        return not any("\0" in text for text in codecs.iterdecode(chunks, codec))
    except UnicodeDecodeError:
        return False


def _unmarked(chunks: Iterable[bytes]) -> Encoding | None:
    strays = multibyte = controls = 0
    for text in codecs.iterdecode(chunks, "utf-8", _LOSSLESS):
        decoded = text.encode("utf-8", "ignore")
        plain = text.encode("ascii", "ignore")
        found = len(text.encode("utf-8", _LOSSLESS)) - len(decoded)
        strays += found
        multibyte += len(text) - len(plain) - found
        controls += len(plain) - len(plain.translate(None, _CONTROL_BYTES))
    # Legacy text is hardly ever valid UTF-8 by chance, so this is UTF-8 that was cut or damaged.
    if strays <= multibyte:
        return UTF_8
    return None if controls else LEGACY
