"""What a bank of the user's own may answer."""

from collections.abc import Iterable

from attrs import evolve

from greenroom.kernel import MemoryHit, MemoryQuery, from_json, to_json
from greenroom.kernel._memory.validation import flaw_in_hits


def checked_hits(given: Iterable[MemoryHit], query: MemoryQuery) -> tuple[MemoryHit, ...]:
    """The hits as they would be read back from a journal. Raises ValueError unless they fit."""
    try:
        # A vector library's score is often a float of its own.
        plain = (evolve(hit, score=float(hit.score)) for hit in given)
        hits = tuple(from_json(to_json(hit, MemoryHit), MemoryHit) for hit in plain)
    except Exception as error:
        raise _refusal("it is not a list of well-formed MemoryHit values") from error
    if flaw := flaw_in_hits(hits, query):
        raise _refusal(flaw)
    return hits


def _refusal(flaw: str) -> ValueError:
    return ValueError(f"The bank's answer is refused: {flaw}. Run check_memory_bank on it.")
