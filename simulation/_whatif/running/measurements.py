"""All that is kept of a trial."""

import logging
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from attrs import Factory, define

from greenroom.actors._runs.outcome import Outcome
from greenroom.simulation._whatif.given.configuration import Configuration
from greenroom.simulation._whatif.running.arrivals import Activity, Step
from greenroom.simulation._whatif.running.stations import Station, Stations


class ErrorLog(logging.Handler):
    """Counts the errors that the runtime logs, and keeps the first."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.count = 0
        self.first = ""

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        self.first = self.first or record.getMessage() + cause
        self.count += 1


@define(eq=False)
class Measurements:
    """The arrays are in the order of arrival. `path` adds up every critical path."""

    configuration: Configuration
    needs: Mapping[Step, tuple[Step, ...]]
    stations: Stations = Factory(Stations)
    seconds: "array[float]" = Factory(lambda: array("d"))
    costs: "array[float]" = Factory(lambda: array("d"))
    crowds: "array[float]" = Factory(lambda: array("f"))
    endings: Counter[str] = Factory(Counter)
    first_error: str = ""
    path: defaultdict[Activity, float] = Factory(lambda: defaultdict(float))
    unpriced: list[Station] = Factory(list)
    has_costs: bool = False
    was_cut_short: bool = False
    log: ErrorLog = Factory(ErrorLog)

    def begin(self, under_way: int) -> None:
        """Count an arrival that finds so many others."""
        self.crowds.append(under_way)
        self.seconds.append(math.nan)
        self.costs.append(math.nan)

    def add(
        self, index: int, seconds: float, outcome: Outcome, path: Iterable[tuple[Activity, float]]
    ) -> None:
        """Count an arrival that has ended."""
        self.seconds[index] = seconds
        self.costs[index] = outcome.usage.cost or 0.0
        self.has_costs |= outcome.usage.cost is not None
        self.endings[str(outcome.cancel_reason or outcome.termination)] += 1
        if outcome.error is not None:
            self.first_error = self.first_error or str(outcome.error)
        for activity, spent in path:
            self.path[activity] += spent
