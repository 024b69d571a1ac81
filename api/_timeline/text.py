"""Text as the page shows it, and the room that it takes."""

import unicodedata

from greenroom._text import safe_text

# Labels are set in an 11.5 px monospace font, so Python can tell their width without a browser.
_CELL = 7
_UNITS = (("d", 86400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))


def one_line(text: str, cells: int) -> str:
    """The start of `text`, on one line of at most `cells` narrow characters."""
    line = safe_text(" ".join(text.split()))
    if _cells(line[: cells + 1]) <= cells and len(line) <= cells:
        return line
    line = line[: cells - 1]
    while _cells(line) >= cells:
        line = line[:-1]
    return f"{line}…"


def width_of(line: str) -> int:
    """How many pixels a label takes."""
    return _cells(line) * _CELL


def duration(seconds: float) -> str:
    """A length of time in the largest unit that fits, such as `250 ms` or `1.5 h`."""
    if seconds == 0:
        return "0 s"
    # A difference of floats can fall a hair short of a whole unit.
    name, size = next((unit for unit in _UNITS if seconds >= unit[1] * 0.9995), _UNITS[-1])
    return f"{float(f'{seconds / size:.3g}'):g} {name}"


def counted(number: int, noun: str) -> str:
    """As in `1 run` and `2,000 runs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _cells(line: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)
