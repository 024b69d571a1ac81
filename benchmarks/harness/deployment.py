"""Ten million sessions on paper, from the figures that sizing.py measures."""

from math import ceil
from typing import NamedTuple

from harness.page import table

STORED_SESSIONS, LIVE_SESSIONS = 10_000_000, 100_000
SECONDS_PER_TURN = 10
UTILISATION = 0.5
"""Of a worker's core, and of a store's lock. Queues grow long well before either is full."""
_TURNS_PER_SECOND = LIVE_SESSIONS / SECONDS_PER_TURN


class Costs(NamedTuple):
    """Of one store. All but the two sizes are per turn."""

    writes: float
    commits_alone: float
    commits_together: float
    stored_kib: float
    live_kib: float
    cpu_ms: float
    locked_ms: float

    @property
    def sessions_per_worker(self) -> float:
        return UTILISATION * SECONDS_PER_TURN * 1000 / self.cpu_ms

    @property
    def sessions_per_store(self) -> float:
        return UTILISATION * SECONDS_PER_TURN * 1000 / self.locked_ms


_MEASURED = {
    "Writes per turn": lambda costs: f"{costs.writes:.1f}",
    "Commits per turn, for one session alone": lambda costs: f"{costs.commits_alone:.1f}",
    "Commits per turn, for many at once": lambda costs: f"{costs.commits_together:.2f}",
    "KiB stored per session": lambda costs: f"{costs.stored_kib:.1f}",
    "KiB of memory per live session": lambda costs: f"{costs.live_kib:.0f}",
    "A worker's CPU per turn, in ms": lambda costs: f"{costs.cpu_ms:.1f}",
    "Time per turn with the store locked, in ms": lambda costs: f"{costs.locked_ms:.2f}",
}
_DERIVED = {
    "Disk, in GiB": lambda costs: STORED_SESSIONS * costs.stored_kib / 2**20,
    "Writes a second": lambda costs: _TURNS_PER_SECOND * costs.writes,
    "Live sessions per worker": lambda costs: round(costs.sessions_per_worker, -1),
    "Their memory, in MiB": lambda costs: costs.sessions_per_worker * costs.live_kib / 1024,
    "Workers, of one core each": lambda costs: ceil(LIVE_SESSIONS / costs.sessions_per_worker),
    "Live sessions per store": lambda costs: round(costs.sessions_per_store, -2),
    "Stores": lambda costs: ceil(LIVE_SESSIONS / costs.sessions_per_store),
}


def render(stores: dict[str, Costs]) -> str:
    """A table of what was measured, and one of what follows from it."""
    rule, columns = ["---", *["--:"] * len(stores)], stores.values()
    measured = [[title, *map(show, columns)] for title, show in _MEASURED.items()]
    derived = [
        [title, *(f"{derive(costs):,.0f}" for costs in columns)]
        for title, derive in _DERIVED.items()
    ]
    tables = [["Measured", *stores], rule, *measured], [["On paper", *stores], rule, *derived]
    return "\n\n".join(table(*rows) for rows in tables)
