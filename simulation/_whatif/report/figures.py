"""What a study found. Times are in seconds, and shares are from 0 to 1."""

from collections.abc import Mapping

from attrs import field, frozen


@frozen(kw_only=True)
class Spread:
    """A quantity over runs or calls. `percentiles` has 101, from the least to the greatest.

    `margin` is half the width of a 95% interval around the mean, if there is enough to tell.
    """

    mean: float
    margin: float | None
    p50: float
    p95: float
    p99: float
    percentiles: tuple[float, ...] = field(repr=False)


@frozen(kw_only=True)
class Queue:
    """A model, a tool, the people, or the threads of sync tools.

    `load` is the work that comes over the most that can be done, and `utilisation` is the share
    of the limit that was in use. Both cover all that share the limit. `failed` includes denials.
    """

    kind: str
    name: str
    limit: int | None
    calls_per_run: float
    failed: float
    in_use: float
    utilisation: float | None
    load: float | None
    wait: Spread


@frozen(kw_only=True)
class PathPart:
    """What one activity adds to the time of the mean run. `phase` is work, queue or back-off."""

    step: str
    kind: str
    name: str
    phase: str
    seconds: float
    share: float


@frozen(kw_only=True)
class GraphNode:
    """A step, with its part of the critical path. `parent` and `needs` are earlier positions."""

    name: str
    parent: int | None
    needs: tuple[int, ...]
    seconds: float
    share: float


@frozen(kw_only=True)
class Figures:
    """Those of one configuration. `cost` is None if no model that answered has prices.

    `change` is in the time of each run, from that in the first configuration. `trend` is the
    mean number of runs that successive groups of arrivals found under way.
    """

    name: str
    agent: str
    rate: float
    arrivals: int
    is_steady: bool
    success_rate: float
    endings: Mapping[str, int]
    time: Spread
    change: Spread | None
    cost: Spread | None
    queues: tuple[Queue, ...]
    critical_path: tuple[PathPart, ...]
    graph: tuple[GraphNode, ...] = field(repr=False)
    trend: tuple[float, ...] = field(repr=False)
    warnings: tuple[str, ...]

    def queue(self, name: str) -> Queue:
        """The one of this name. Raises KeyError."""
        for queue in self.queues:
            if queue.name == name:
                return queue
        names = ", ".join(queue.name for queue in self.queues)
        raise KeyError(f"No call came to {name!r}. The queues are: {names}.")
