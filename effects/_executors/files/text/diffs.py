"""Which lines two texts share."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import count

# About half a second's work. Past it a diff is still right, only longer than it need be.
_MAX_COMPARISONS = 3_000_000


class LineMatcher(SequenceMatcher[str]):
    """A matcher whose effort is bounded. The standard one can take hours on repetitive text."""

    a: Sequence[str]
    b: Sequence[str]
    b2j: dict[str, list[int]]

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._comparisons = 0

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        """The common start or end of the ranges, which is cheap to find, or else the longest."""
        assert ahi is not None and bhi is not None
        most = min(ahi - alo, bhi - blo)
        if size := next(n for n in count() if n == most or self.a[alo + n] != self.b[blo + n]):
            return Match(alo, blo, size)
        if size := next(n for n in count() if n == most or self.a[ahi + ~n] != self.b[bhi + ~n]):
            return Match(ahi - size, bhi - size, size)
        if self._comparisons <= _MAX_COMPARISONS:
            self._comparisons += sum(1 + len(self.b2j.get(line, ())) for line in self.a[alo:ahi])
        if self._comparisons > _MAX_COMPARISONS:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified_diff(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """The hunks of a diff, without its heading. Lines keep their ends."""
    for group in LineMatcher(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@\n"
        for tag, old_from, old_to, new_from, new_to in group:
            yield from _marked(" " if tag == "equal" else "-", old[old_from:old_to])
            if tag != "equal":
                yield from _marked("+", new[new_from:new_to])


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield mark + (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
