"""All the runs of one comparison."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from harness.catalogue import SCENARIOS, Peer, Row


@dataclass(frozen=True, kw_only=True)
class Results:
    """`runs` holds the rows of each peer and scenario, with None for a run that failed."""

    peers: tuple[Peer, ...]
    repeat: int
    runs: dict[tuple[Peer, str], list[Row | None]]

    def failed(self, peer: Peer, scenario: str) -> bool:
        return None in self.runs.get((peer, scenario), [])

    def figure(
        self,
        peer: Peer,
        scenario: str,
        key: str,
        summary: Callable[[list[float]], float] = statistics.median,
    ) -> float | None:
        """One figure over all runs, or None if it was not measured or any run failed."""
        if self.failed(peer, scenario):
            return None
        values = [row[key] for row in self.runs.get((peer, scenario), []) if key in row]
        return summary(values) if values else None

    def any_row(self, peer: Peer) -> Row | None:
        """A run that succeeded, for the versions in it."""
        rows = (row for scenario in SCENARIOS for row in self.runs.get((peer, scenario), []))
        return next(filter(None, rows), None)
