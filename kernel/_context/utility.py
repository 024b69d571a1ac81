"""Which units are most worth their room."""

from collections.abc import Sequence

from greenroom.kernel._context import words
from greenroom.kernel._context.units import Unit, flattened, tokens_in

_PER_SHARED_TERM = 4000
_IF_MENTIONED_LATER = 5000
_IF_ERROR_OR_DECISION = 6000
_SCALE = 1000


def utilities(units: Sequence[Unit], concerns: str) -> list[int]:
    """A score for each unit. `concerns` is the text of the task, its criteria and directives."""
    wanted, sizes = words.terms_of(concerns), list(map(tokens_in, units))
    total = max(1, sum(sizes))
    to_read = words.newest_to_read([entry.message for entry in flattened(units)])
    mentioned_later: set[str] = set()
    scores = []
    for age, unit in enumerate(reversed(units)):
        oldness = _SCALE * age // len(units)
        size = _SCALE * sizes[-1 - age] // total
        score = 2 * (_SCALE - oldness) - 2 * size - oldness
        if to_read > 0:
            text = "\n".join(words.text_of(entry.message) for entry in unit)
            mentioned = set(words.PATH.findall(text))
            score += _PER_SHARED_TERM * len(wanted & words.terms_of(text))
            if (mentioned | {f"call_{entry.position}" for entry in unit}) & mentioned_later:
                score += _IF_MENTIONED_LATER
            has_failed = any(entry.message.is_error for entry in unit)
            if has_failed or words.FAILURE.search(text) or words.DECISION.search(text):
                score += _IF_ERROR_OR_DECISION
            mentioned_later |= mentioned
            to_read -= len(unit)
        scores.append(score)
    return scores[::-1]


def best_within(
    units: Sequence[Unit], choices: Sequence[int], room: int, concerns: str
) -> set[int]:
    """Those of `choices` that fill `room` tokens, taken greedily by utility for each token."""
    if room <= 0:
        return set()
    scores, sizes = utilities(units, concerns), list(map(tokens_in, units))
    chosen = set()
    for index in sorted(choices, key=lambda index: (-scores[index] / sizes[index], -index)):
        if sizes[index] <= room:
            room -= sizes[index]
            chosen.add(index)
    return chosen
