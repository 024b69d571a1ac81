"""How lost a run looks."""

from attrs import frozen

TURNS_SAMPLED = 8


@frozen
class TurnHealth:
    """How many results a turn had, how many were errors, and whether it was rolled back."""

    results: int
    errors: int
    rolled_back: bool = False


@frozen(kw_only=True)
class EntropyState:
    """The latest turns, and whether the watch may alert."""

    turns: tuple[TurnHealth, ...] = ()
    armed: bool = True
    alerted_at_turn: int | None = None


def score(turns: tuple[TurnHealth, ...], *, streak: int, deny_after: int, pressure: float) -> float:
    """A weighted sum of repetition, errors, context pressure and rollbacks."""
    repetition = min(1, max(0, streak - 1) / deny_after) if deny_after else 0
    errors = sum(turn.errors for turn in turns) / max(1, sum(turn.results for turn in turns))
    rollbacks = min(1, sum(turn.rolled_back for turn in turns) / 3)
    return round(0.35 * repetition + 0.30 * errors + 0.20 * min(1, pressure) + 0.15 * rollbacks, 6)
