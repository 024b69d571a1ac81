"""From a body's bytes to text: decompression under a cap, then the charset."""

import codecs
import re
from contextlib import suppress
from email.message import Message

import httpx2
from attrs import field, frozen

from greenroom.effects._executors.network.connection import Incoming

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARATION = re.compile(
    rb"""<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)""", re.I
)
_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml|javascript|yaml)")
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/.*|application/pdf")
# Python has codecs that are no charsets, and some of those take quadratic time.
_CHARSET = re.compile(r"(utf-|iso|cp|mac-|koi8|gb|big5|euc_|shift_jis|tis-|ascii).*")
# Servers that name the first mean the second, and browsers know it.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}


@frozen
class Body:
    """A response's content. If that is not the whole of it, `shortfall` says why."""

    content: bytes = field(repr=False)
    shortfall: str = ""


def decompress(response: Incoming, max_bytes: int) -> Body:
    """At most `max_bytes` of the body, however far it would expand."""
    coding = response.headers.get("content-encoding", "").lower().removeprefix("x-") or "identity"
    if response.body and coding not in ("identity", "gzip", "deflate"):
        return Body(b"", f"it has an encoding that was not asked for ({coding})")
    content, is_corrupt = bytearray(), False
    decoder = httpx2.Response(
        200, headers={"content-encoding": coding} if response.body else {}, content=[response.body]
    )
    try:
        for chunk in decoder.iter_bytes():
            content += chunk
            if len(content) > max_bytes:
                break
    except httpx2.DecodingError:
        is_corrupt = True
    if response.capped or len(content) > max_bytes:
        return Body(bytes(content[:max_bytes]), f"only its first {max_bytes:,} bytes were read")
    if response.broken_off:
        return Body(bytes(content), "the connection was lost")
    return Body(bytes(content), "its compression is corrupt" if is_corrupt else "")


def as_text(body: Body, content_type: str) -> str | None:
    """The body's text, or None if it is binary."""
    media_type = content_type.partition(";")[0].strip().lower()
    is_text = _TEXT_TYPE.fullmatch(media_type) is not None
    if not is_text and _BINARY_TYPE.fullmatch(media_type):
        return None
    charset = _charset(body.content, content_type)
    try:
        text = _decode(body, charset or "utf-8", "replace" if charset else "strict")
    except UnicodeError:
        if not is_text:
            return None
        # JSON is UTF-8 even when damaged. Other text that names no charset is older than that.
        text = _decode(body, "cp1252" if media_type.startswith("text/") else "utf-8", "replace")
    return None if "\0" in text else text


def _decode(body: Body, charset: str, errors: str) -> str:
    """A cut inside the last character loses that character, and is no error."""
    decoder = codecs.getincrementaldecoder(charset)(errors)
    return decoder.decode(body.content, final=not body.shortfall)


def _charset(content: bytes, content_type: str) -> str | None:
    """By the byte-order mark, else the header, else the document's own declaration."""
    for mark, charset in _MARKS:
        if content.startswith(mark):
            return charset
    header = Message()
    header["content-type"] = content_type
    if named := _codec(str(header.get_param("charset", ""))):
        return "utf-16-le" if named == "utf-16" else named
    declaration = _DECLARATION.search(content[:1024])
    declared = declaration and _codec(declaration[1].decode())
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if declared and declared.startswith("utf-") else declared


def _codec(label: str) -> str | None:
    with suppress(LookupError, ValueError):
        name = codecs.lookup(label).name
        if _CHARSET.fullmatch(name):
            return _SUPERSETS.get(name, name)
    return None
