"""Applies a hunk to text, or says why it does not fit."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable

from greenroom.effects._executors.files.requests import Hunk
from greenroom.effects._executors.files.text import lines

_PLACES_NAMED = 5
_LONGEST_QUOTE = 300


class Misfit(Exception):
    """A hunk does not match exactly once. The text is for the model."""


def with_hunk(text: str, hunk: Hunk) -> str:
    """`text` with the hunk applied, and all else as it was. Raises `Misfit`."""
    end = lines.usual_end(text) or lines.usual_end(hunk.new_text) or "\n"
    if lines.lacks_final_end(text):
        # A model cannot see that the last line has no end, so its hunk may well give it one.
        return lines.without_final_end(with_hunk(text + end, hunk))
    shown, old = lines.as_shown(text), lines.as_shown(hunk.old_text)
    place = _only_place(shown, old, hunk)
    start, stop = _offset(text, place), _offset(text, place + len(old))
    new = lines.in_style_of(text[start:stop], hunk.new_text, end)
    return lines.joined([text[:start], new, text[stop:]])


def _offset(text: str, shown_offset: int) -> int:
    """Where in `text` this offset lies, which counts each CRLF as one."""
    if "\r\n" not in text:
        return shown_offset
    offsets = range(len(text) + 1)
    return bisect_left(offsets, shown_offset, key=lambda at: at - text.count("\r\n", 0, at + 1))


def _only_place(shown: str, old: str, hunk: Hunk) -> int:
    places: list[int] = []
    place = shown.find(old)
    while place >= 0 and len(places) <= _PLACES_NAMED:
        places.append(place)
        place = shown.find(old, place + 1)
    if not places:
        raise Misfit(f"old_text was not found. {_why_missed(shown, old, hunk)}")
    if len(places) > 1:
        numbers = [str(_line_at(shown, place)) for place in places[:_PLACES_NAMED]]
        where = ", ".join(numbers) + (" and more" if len(places) > _PLACES_NAMED else "")
        raise Misfit(
            f"old_text matches more than once, at lines {where}."
            " Add nearby lines to both texts until it matches once."
        )
    return places[0]


def _why_missed(shown: str, old: str, hunk: Hunk) -> str:
    likenesses: dict[str, Callable[[str], str]] = {
        "spaces or tabs": lambda text: "\n".join("".join(s.split()) for s in text.split("\n")),
        "how accents are encoded": lambda text: unicodedata.normalize("NFD", text),
    }
    for difference, blurred in likenesses.items():
        haystack, needle = blurred(shown), blurred(old)
        if needle.strip() and (place := haystack.find(needle)) >= 0:
            line = _line_at(haystack, place)
            there = "\n".join(shown.split("\n")[line - 1 : line + old.count("\n", 0, -1)])
            # In escapes, since the difference cannot be seen.
            quote = f": {there!a}" if len(there) <= _LONGEST_QUOTE else ""
            return f"The text at line {line} differs from it only in {difference}{quote}."
    new = lines.as_shown(hunk.new_text)
    if new.strip() and new not in old and shown.count(new) == 1:
        line = _line_at(shown, shown.find(new))
        return f"new_text is already at line {line}, so the change may have been made before."
    return _first_difference(shown, old)


def _first_difference(shown: str, old: str) -> str:
    matched = bisect_left(range(len(old)), True, key=lambda size: old[: size + 1] not in shown)
    if not old[: old.rfind("\n", 0, matched) + 1].strip():
        return "Even its first line is not in the file. Read the file again."
    line = _line_at(shown, shown.find(old[:matched]) + matched)
    found = shown.split("\n", line)[line - 1]
    quote = f", which is {found!r}" if len(found) <= _LONGEST_QUOTE else ""
    return f"Its line {_line_at(old, matched)} differs from line {line} of the file{quote}."


def _line_at(shown: str, offset: int) -> int:
    return shown.count("\n", 0, offset) + 1
