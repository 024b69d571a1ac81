"""The one way out for a tool's text."""

from greenroom.kernel._values.messages import clean_text

MAX_TEXT_BYTES = 64 * 1024

_MARKER = "\n[output truncated]"


def outgoing_text(text: str) -> str:
    """`text`, cleaned and cut between characters to at most `MAX_TEXT_BYTES` of UTF-8."""
    # Cleaning joins surrogate pairs, so it can halve a text but no more.
    text = clean_text(text[: 2 * MAX_TEXT_BYTES])
    encoded = text.encode()
    if len(encoded) <= MAX_TEXT_BYTES:
        return text
    return encoded[: MAX_TEXT_BYTES - len(_MARKER)].decode(errors="ignore") + _MARKER
