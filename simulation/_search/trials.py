"""One seed, made trustworthy: checked for determinism, and shrunk if it fails."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from attrs import evolve

from greenroom.simulation._checks.check import NOT_DETERMINISTIC, Violation
from greenroom.simulation._engine.setup import Setup
from greenroom.simulation._engine.simulation import Verdict, run_once
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._faults.faults import Faults
from greenroom.simulation._faults.plans import FixedPlan, Plan, RandomPlan
from greenroom.simulation._search.failures import SimulationFailure, failure_of
from greenroom.simulation._trace import Trace, first_difference

FaultSource: TypeAlias = Faults | Sequence[str] | None
Trials: TypeAlias = Iterator[Trace[Any] | SimulationFailure]

_RUNS_PER_SHRINK = 300


def plan_for(faults: FaultSource, seed: int) -> Plan:
    """A fresh plan from what the user gave."""
    if isinstance(faults, Faults):
        return RandomPlan(faults, seed)
    if not isinstance(faults, list | tuple | None):
        raise TypeError(
            f"faults={faults!r}: give Faults.typical(), Faults(...) or a replay's list."
        )
    return FixedPlan(faults or ())


def trial(
    setup: Setup, seed: int, plan: Plan, *, twice: bool = False, shrink: bool = True
) -> Trace[Any] | SimulationFailure:
    """The trace of a run that passes, else its failure. A failure is always run `twice`."""
    first = run_once(setup, seed, plan)
    if first.violation and first.violation.name == NOT_DETERMINISTIC:
        return failure_of(setup, first)
    if first.violation is None and not twice:
        return first.trace
    faults = first.trace.faults
    second = run_once(setup, seed, FixedPlan(faults), explain=True)
    if second.trace.digest != first.trace.digest or _name(second) != _name(first):
        return failure_of(setup, evolve(first, violation=_not_deterministic(first, second)))
    if second.violation is None:
        # Faults excuse a scenario only if it gets through without them.
        unprovoked = trial(setup, seed, FixedPlan(())) if first.trace.cut_short else None
        return unprovoked if isinstance(unprovoked, SimulationFailure) else first.trace
    if shrink:
        second = _shrunk(second, lambda kept: run_once(setup, seed, FixedPlan(kept), explain=True))
    return failure_of(setup, second, shrunk_from=len(faults))


def _name(verdict: Verdict) -> str | None:
    return verdict.violation.name if verdict.violation else None


def _not_deterministic(first: Verdict, second: Verdict) -> Violation:
    if first.trace.digest != second.trace.digest:
        difference = first_difference(first.trace, second.trace)
    else:
        difference = "One run passed and the other did not."
    violation = first.violation or second.violation
    return Violation(
        NOT_DETERMINISTIC,
        "The scenario is not deterministic: the same seed ran differently twice.\n"
        f"{difference}\n"
        "Build its state inside the scenario, take time and randomness from the runtime or "
        "Context, and swap real I/O and threads for fakes. A set of objects, such as the one that "
        "asyncio.as_completed makes of coroutines, has another order each time."
        + (f"\nIt also failed: {violation.message}" if violation else ""),
        violation.cause if violation else None,
    )


def _shrunk(verdict: Verdict, run: Callable[[Sequence[str]], Verdict]) -> Verdict:
    """Drop ever smaller stretches of faults, keeping each cut after which the same thing breaks."""
    runs_left, size = _RUNS_PER_SHRINK, len(verdict.trace.faults)
    while size and runs_left:
        before, start = len(verdict.trace.faults), 0
        while start < len(faults := verdict.trace.faults) and runs_left:
            runs_left -= 1
            try:
                attempt = run(faults[:start] + faults[start + size :])
            except SimulationError:  # Without those faults it makes a request never recorded.
                attempt = None
            if attempt and _name(attempt) == _name(verdict):
                verdict = attempt
            else:
                start += size
        # Single faults are tried until a whole pass removes none.
        if size > 1 or len(verdict.trace.faults) == before:
            size //= 2
    return verdict
