"""All the runs of one comparison."""

import statistics
from dataclasses import dataclass, field

from harness.catalogue import SCENARIOS, Peer, Row
from harness.measures import Measure


@dataclass(frozen=True, kw_only=True)
class Results:
    """The rows of each peer and scenario, and in `failures` a word on those that gave none."""

    peers: tuple[Peer, ...]
    repeat: int
    runs: dict[tuple[Peer, str], list[Row]] = field(default_factory=dict)
    failures: dict[tuple[Peer, str], str] = field(default_factory=dict)

    def failure(self, peer: Peer, scenario: str) -> str | None:
        return self.failures.get((peer, scenario))

    def rows(self, peer: Peer, scenario: str) -> list[Row]:
        """None if any run failed."""
        return [] if self.failure(peer, scenario) else self.runs.get((peer, scenario), [])

    def figure(self, peer: Peer, measure: Measure) -> float | None:
        """One figure over all runs, or None if there is none."""
        rows = self.rows(peer, measure.scenario)
        values = [row[measure.key] for row in rows if measure.key in row]
        if not values:
            return None
        return max(values) if measure.of_worst_run else statistics.median(values)

    def any_row(self, peer: Peer) -> Row | None:
        """A run that succeeded, for the versions in it."""
        return next((row for scenario in SCENARIOS for row in self.rows(peer, scenario)), None)
