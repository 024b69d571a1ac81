"""Trying one kind of fault after every scheduler step, the awaits inside tools included."""

from collections.abc import Sequence
from typing import Any, Unpack

from greenroom.simulation._engine.setup import Scenario, Setup, SimulationOptions
from greenroom.simulation._faults.plans import FixedPlan, Point, SurveyPlan
from greenroom.simulation._search.failures import SimulationFailure
from greenroom.simulation._search.overrides import overrides
from greenroom.simulation._search.reports import Report, gather
from greenroom.simulation._search.trials import Trials, trial
from greenroom.simulation._trace import Trace

KINDS = {
    "cancel": ("cancel",),
    "deadline": ("deadline",),
    "cancel-twice": ("cancel", "deadline"),
    "crash": ("crash",),
}
"""The faults of each sweep, in the order in which they strike."""
NO_POINTS = "the scenario started no run, so there was no point at which to strike."


def cancel_everywhere(
    scenario: Scenario[Any],
    *,
    seed: int | None = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """Run the scenario once for each point at which a run or a child can be cancelled.

    Raises the first `SimulationFailure`; with `check=False` the report has them all. Its `runs`
    is the number of points, and a sweep that found none fails.
    """
    __tracebackhide__ = True
    return _sweep(Setup.of(scenario, options), seed, "cancel", check)


def deadline_everywhere(
    scenario: Scenario[Any],
    *,
    seed: int | None = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """As `cancel_everywhere`, with each root run reaching its deadline."""
    __tracebackhide__ = True
    return _sweep(Setup.of(scenario, options), seed, "deadline", check)


def cancel_twice_everywhere(
    scenario: Scenario[Any],
    *,
    seed: int | None = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """As `cancel_everywhere`, with a second cancel, of the root, at each step of the clean-up."""
    __tracebackhide__ = True
    return _sweep(Setup.of(scenario, options), seed, "cancel-twice", check)


def crash_everywhere(
    scenario: Scenario[Any],
    *,
    seed: int | None = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """As `cancel_everywhere`, with the runtime dying, no `finally` run, and a new one resuming."""
    __tracebackhide__ = True
    return _sweep(Setup.of(scenario, options), seed, "crash", check)


def _sweep(first_setup: Setup, seed: int | None, name: str, check: bool) -> Report:
    __tracebackhide__ = True

    def search(setup: Setup) -> Report:
        __tracebackhide__ = True
        results = trials(setup, overrides.seed_for(seed), KINDS[name])
        return gather(results, unit="point", check=check, if_none=NO_POINTS)

    return first_setup.search(search)


def trials(setup: Setup, seed: int, kinds: Sequence[str], before: tuple[str, ...] = ()) -> Trials:
    """A run for each way in which faults of these `kinds` can follow the faults `before`."""
    if not kinds:
        yield trial(setup, seed, FixedPlan(before))
        return
    points = survey(setup, seed, kinds[0], before)
    if isinstance(points, SimulationFailure):
        yield points
        return
    for point in points:
        yield from trials(setup, seed, kinds[1:], (*before, point))


def survey(
    setup: Setup, seed: int, kind: str, before: tuple[str, ...] = ()
) -> list[str] | SimulationFailure:
    """Each fault of this `kind` that can follow those `before`, unless the run fails without."""
    plan = SurveyPlan(kind, before)
    result = trial(setup, seed, plan, twice=not before)
    if isinstance(result, SimulationFailure):
        return result
    return [point.line for point in (_during_clean_up(plan, result) if before else plan.points)]


def _during_clean_up(plan: SurveyPlan, trace: Trace[Any]) -> list[Point]:
    """The points that come before the end of the run that was cancelled first."""
    cancelled = next(event.status for event in trace.events if event.kind == "fault")
    ends = (e.step for e in trace.events if e.kind == "run_ended" and e.run_id == cancelled)
    end = next(ends, 0)
    return [point for point in plan.points if point.step <= end]
