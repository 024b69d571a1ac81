"""Trying one kind of fault after every scheduler step, the awaits inside tools included."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from greenroom.simulation._engine.setup import Scenario, Setup, SimulationOptions
from greenroom.simulation._faults.plans import FixedPlan, Point, SurveyPlan
from greenroom.simulation._search.failures import SimulationFailure
from greenroom.simulation._search.overrides import overrides
from greenroom.simulation._search.reports import Report, gather
from greenroom.simulation._search.trials import trial
from greenroom.simulation._trace import Trace

Trials = Iterator[Trace[Any] | SimulationFailure]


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
    return _sweep(Setup.of(scenario, options), seed, ["cancel"], check)


def deadline_everywhere(
    scenario: Scenario[Any],
    *,
    seed: int | None = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """As `cancel_everywhere`, with each root run reaching its deadline."""
    __tracebackhide__ = True
    return _sweep(Setup.of(scenario, options), seed, ["deadline"], check)


def cancel_twice_everywhere(
    scenario: Scenario[Any],
    *,
    seed: int | None = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """As `cancel_everywhere`, with a second cancel, of the root, at each step of the clean-up."""
    __tracebackhide__ = True
    return _sweep(Setup.of(scenario, options), seed, ["cancel", "deadline"], check)


def crash_everywhere(
    scenario: Scenario[Any],
    *,
    seed: int | None = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """As `cancel_everywhere`, with the runtime dying, no `finally` run, and a new one resuming."""
    __tracebackhide__ = True
    return _sweep(Setup.of(scenario, options), seed, ["crash"], check)


def _sweep(setup: Setup, seed: int | None, kinds: Sequence[str], check: bool) -> Report:
    __tracebackhide__ = True
    seed = overrides.seed_for(seed)
    trials = _trials(setup, seed, kinds, ())
    if_none = "the scenario started no run, so there was no point at which to strike."
    return gather(trials, unit="points", check=check, if_none=if_none)


def _trials(setup: Setup, seed: int, kinds: Sequence[str], before: tuple[str, ...]) -> Trials:
    if not kinds:
        yield trial(setup, seed, FixedPlan(before))
        return
    survey = SurveyPlan(kinds[0], before)
    result = trial(setup, seed, survey, twice=not before)
    if isinstance(result, SimulationFailure):
        yield result
        return
    for point in _during_clean_up(survey, result) if before else survey.points:
        yield from _trials(setup, seed, kinds[1:], (*before, point.line))


def _during_clean_up(survey: SurveyPlan, trace: Trace[Any]) -> list[Point]:
    """The points that come before the end of the run that was cancelled first."""
    cancelled = next(event.status for event in trace.events if event.kind == "fault")
    ends = (e.step for e in trace.events if e.kind == "run_ended" and e.run_id == cancelled)
    end = next(ends, 0)
    return [point for point in survey.points if point.step <= end]
