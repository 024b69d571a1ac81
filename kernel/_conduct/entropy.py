"""How lost a run looks."""

from attrs import frozen

from greenroom.kernel._conduct.settings import RepeatFuse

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


def score(
    turns: tuple[TurnHealth, ...], *, streak: int, fuse: RepeatFuse, pressure: float
) -> float:
    """A weighted sum of repetition, errors, context pressure and rollbacks."""
    is_fused = fuse.deny_after or fuse.terminate_after
    repetition = min(1, max(0, streak - 1) / max(1, fuse.deny_after)) if is_fused else 0
    errors = sum(turn.errors for turn in turns) / max(1, sum(turn.results for turn in turns))
    rollbacks = min(1, sum(turn.rolled_back for turn in turns) / 3)
    return round(0.35 * repetition + 0.30 * errors + 0.20 * min(1, pressure) + 0.15 * rollbacks, 6)
