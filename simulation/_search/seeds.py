"""Running a scenario under one seed, or under many."""

import itertools
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, Unpack

from greenroom.simulation._engine.setup import Scenario, Setup, SimulationOptions
from greenroom.simulation._search.failures import SimulationFailure
from greenroom.simulation._search.overrides import overrides
from greenroom.simulation._search.reports import Report, gather
from greenroom.simulation._search.trials import FaultSource, Trials, plan_for, trial
from greenroom.simulation._trace import Trace

T = TypeVar("T")

_SEEDS_PER_DETERMINISM_CHECK = 100
_FAILURES_SHRUNK = 20


def simulate(
    scenario: Scenario[T],
    *,
    seed: int | None = None,
    faults: FaultSource = None,
    **options: Unpack[SimulationOptions],
) -> Trace[T]:
    """Run `async def scenario(runtime)` on virtual time, in the order that `seed` (0) gives.

    It runs twice, to prove that it is deterministic. `faults` are `Faults` to draw from, or the
    list in a failure's replay line. Raises `SimulationFailure`, shrunk.
    """
    __tracebackhide__ = True
    seed = overrides.seed_for(seed)
    result = Setup.of(scenario, options).search(
        lambda setup: trial(setup, seed, plan_for(faults, seed), twice=True)
    )
    if isinstance(result, SimulationFailure):
        raise result
    listed = faults if isinstance(faults, Sequence) else ()
    if missed := [fault for fault in listed if fault not in result.faults]:
        warnings.warn(
            f"{missed[0]!r} did not strike: the run no longer passes the place that it names.",
            stacklevel=2,
        )
    return result


def explore(
    scenario: Scenario[Any],
    *,
    seeds: int | Iterable[int] = 100,
    faults: FaultSource = None,
    check: bool = True,
    **options: Unpack[SimulationOptions],
) -> Report:
    """Run a scenario under each of `seeds`, which is a count from 0 or the seeds themselves.

    Raises the first `SimulationFailure`, shrunk. With `check=False` it goes on, and the report has
    them all, the first twenty shrunk.
    """
    __tracebackhide__ = True
    first_setup, untried = Setup.of(scenario, options), overrides.seeds_for(seeds)

    def search(setup: Setup) -> Report:
        __tracebackhide__ = True
        nonlocal untried
        # The search may begin again, and the seeds may be a generator.
        these, untried = itertools.tee(untried)
        results = trials(setup, these, faults)
        return gather(results, unit="seed", check=check, if_none="give at least one seed.")

    return first_setup.search(search)


def trials(setup: Setup, seeds: Iterable[int], faults: FaultSource, *, tried: int = 0) -> Trials:
    """A run for each seed, in an exploration that has `tried` so many before these."""
    failures = 0
    for count, seed in enumerate(seeds, tried):
        twice = count % _SEEDS_PER_DETERMINISM_CHECK == 0
        shrink = failures < _FAILURES_SHRUNK
        result = trial(setup, seed, plan_for(faults, seed), twice=twice, shrink=shrink)
        failures += isinstance(result, SimulationFailure)
        yield result
