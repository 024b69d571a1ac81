"""Line ends. A model reads and writes LF, whatever a file has."""

import io
from collections.abc import Iterable

from greenroom.effects._executors.files.text.diffs import LineMatcher
from greenroom.effects._executors.files.text.encodings import without_strays


def as_shown(text: str) -> str:
    """`text` as a model sees it. Only each CRLF changes its length."""
    return without_strays(text.replace("\r\n", "\n").replace("\r", "\n"))


def split_lines(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, it leaves form feeds and such alone."""
    return list(io.StringIO(text, newline=""))


def usual_end(text: str) -> str | None:
    """The line end that `text` has most of, if it has any."""
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def lacks_final_end(text: str) -> bool:
    """Whether there is a last line that nothing ends."""
    return text[-1:] not in ("", "\n", "\r")


def without_final_end(text: str) -> str:
    """`text` without one line end."""
    return text.removesuffix("\n").removesuffix("\r")


def joined(pieces: Iterable[str]) -> str:
    """The pieces in one, where a CR and an LF that come to meet are still two line ends."""
    kept: list[str] = []
    for piece in filter(None, pieces):
        meets = bool(kept) and kept[-1].endswith("\r") and piece.startswith("\n")
        kept.append(f"\r{piece}" if meets else piece)
    return "".join(kept)


def in_style_of(old: str, new: str, end: str) -> str:
    """`new`, in which each line of `old` is as it was, and any other line has this `end`."""
    shown_old, shown_new = as_shown(old), as_shown(new)
    if shown_old.replace("\n", end) == old:
        return shown_new.replace("\n", end)
    old_lines, new_lines = split_lines(old), split_lines(shown_new)
    lines = [line.replace("\n", end) for line in new_lines]
    matcher = LineMatcher(split_lines(shown_old), new_lines)
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        for was, place in zip(old_lines[old_from:old_to], range(new_from, new_to), strict=False):
            own_end = usual_end(was) or end
            lines[place] = was if tag == "equal" else new_lines[place].replace("\n", own_end)
    return joined(lines)


def rewritten(old: str, new: str) -> str:
    """`new` as the whole of a file that held `old`, whose way of ending lines it takes on."""
    if not old:
        return new
    text = in_style_of(old, new, usual_end(old) or usual_end(new) or "\n")
    if lacks_final_end(old) and lacks_final_end(without_final_end(text)):
        return without_final_end(text)
    return text
