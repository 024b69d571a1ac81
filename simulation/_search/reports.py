"""The result of many runs."""

from attrs import field, frozen

from greenroom._timeline import counted
from greenroom.simulation._search.failures import SimulationFailure
from greenroom.simulation._search.trials import Trials
from greenroom.simulation._trace import Trace


@frozen(kw_only=True)
class Report:
    """`runs` is how many seeds, or points of a sweep, were tried.

    `faults` counts those that fired in all of them, and `cut_short` the runs in which a fault
    took away an approval request that the scenario was waiting for or answering.
    """

    runs: int
    failures: list[SimulationFailure] = field(repr=lambda failures: f"<{len(failures)}>")
    faults: int
    cut_short: int
    _unit: str = field(repr=False)

    def __str__(self) -> str:
        cut_short = f", {self.cut_short:,} cut short" if self.cut_short else ""
        return (
            f"{counted(self.runs, self._unit)} tried with {counted(self.faults, 'fault')}: "
            f"{len(self.failures):,} failed{cut_short}"
        )


def gather(trials: Trials, *, unit: str, check: bool, if_none: str) -> Report:
    """Count the trials. With `check`, stop at the first failure and raise it."""
    __tracebackhide__ = True
    runs = faults = cut_short = 0
    failures = []
    for trial in trials:
        runs += 1
        faults += len(trial.faults)
        if isinstance(trial, Trace):
            cut_short += trial.cut_short
            continue
        failures.append(trial)
        if check:
            break
    if not runs:
        failures.append(SimulationFailure(f"Nothing was tried: {if_none}", seed=0))
    if check and failures:
        raise failures[0]
    return Report(runs=runs, failures=failures, faults=faults, cut_short=cut_short, unit=unit)
