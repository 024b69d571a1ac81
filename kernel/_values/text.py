"""Cutting text to size."""

CHARACTERS_PER_TOKEN = 4


def clipped(text: str, characters: int) -> str:
    """At most so many characters, ending with an ellipsis if there were more."""
    return text if len(text) <= characters else text[: max(0, characters - 1)] + "…"


def abridged(text: str, characters: int) -> str:
    """At most so many characters, from both ends, since a program's verdict comes last."""
    if len(text) <= characters:
        return text
    tail = characters // 2
    return clipped(text, characters - tail) + text[len(text) - tail :]


def one_line(text: str, characters: int) -> str:
    """`text` without line breaks, so that it cannot pass for more than one item of a list."""
    return clipped(" ".join(text[: 8 * characters].split()), characters)


def first_bytes(text: str, count: int) -> str:
    """As much of `text` as fits in `count` bytes of UTF-8."""
    return text[:count].encode()[:count].decode(errors="ignore")


def size_in_bytes(text: str) -> int:
    """The length of `text` in UTF-8."""
    return len(text) if text.isascii() else len(text.encode())
