"""The places at which calls queue, and what is counted there."""

import math
from array import array
from collections.abc import AsyncIterator, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

import trio
from attrs import Factory, define

from greenroom.simulation._whatif.running.arrivals import Activity, Kind, Step, current_arrival
from greenroom.supervision import FairLimiter


@define
class Window:
    """From the first measured arrival to the last."""

    start: float = math.inf
    end: float = math.inf

    def overlap(self, start: float, end: float) -> float:
        """The seconds of a span that lie within it."""
        return max(0.0, min(end, self.end) - max(start, self.start))


@define
class Visit:
    """One call at a station. Whoever serves it says whose it is, and what time it `needs`."""

    station: "Station"
    step: Step = ()
    needs: float = 0.0
    failed: bool = False
    left_at: float = math.inf

    async def take(self, seconds: float) -> None:
        """Be served for this long."""
        self.needs = seconds
        await trio.sleep(seconds)


@define(eq=False)
class Station:
    """A model, a tool or the people. Those with the same `pool` share one limit.

    All but `busy_seconds` counts the calls of measured arrivals. One that `only_admits` lends
    room for work that is done at another.
    """

    kind: Kind
    name: str
    limit: int | None
    pool: Hashable
    window: Window
    only_admits: bool = False
    waits: "array[float]" = Factory(lambda: array("d"))
    failures: int = 0
    served: int = 0
    work_seconds: float = 0.0
    busy_seconds: float = 0.0
    _limiter: FairLimiter | None = None

    def permit(self) -> AbstractAsyncContextManager[object]:
        """First come, first served, where the runtime has no limiter of its own."""
        if self.limit is None:
            return nullcontext()
        self._limiter = self._limiter or FairLimiter(self.limit)
        return self._limiter.permit(None)

    @asynccontextmanager
    async def visit(
        self, permit: AbstractAsyncContextManager[object], step: Step = ()
    ) -> AsyncIterator[Visit]:
        """Hold `permit`, and time both the wait for it and the block."""
        visit, came_at, served_at, cancelled = Visit(self, step), trio.current_time(), None, False
        try:
            async with permit:
                served_at = trio.current_time()
                yield visit
        except Exception:
            visit.failed = True
            raise
        except BaseException:
            cancelled = True
            raise
        finally:
            if trio.lowlevel.in_trio_task():  # Not when an abandoned task is collected.
                visit.left_at = trio.current_time()
                served_at = visit.left_at if served_at is None else served_at
                self._count(visit, came_at, served_at, cancelled)

    def _count(self, visit: Visit, came_at: float, served_at: float, cancelled: bool) -> None:
        arrival, left_at = current_arrival.get(), visit.left_at
        self.busy_seconds += self.window.overlap(served_at, left_at)
        if not arrival.is_measured:
            return
        self.waits.append(served_at - came_at)
        self.failures += visit.failed
        if not cancelled or left_at > served_at:
            self.served += 1
            # Or the cancels that an overload causes would make the load look bearable.
            self.work_seconds += max(left_at - served_at, visit.needs if cancelled else 0.0)
        arrival.spent(came_at, served_at, Activity(visit.step, self.kind, self.name, "queue"))
        if not self.only_admits:
            arrival.spent(served_at, left_at, Activity(visit.step, self.kind, self.name, "work"))


@define
class Stations:
    """Those of one trial, in the order in which they were first needed."""

    window: Window = Factory(Window)
    all: dict[tuple[Kind, str, Hashable], Station] = Factory(dict)

    def station(self, kind: Kind, name: str, limit: float | None, pool: Hashable = None) -> Station:
        """The one of this name in this pool. A namesake in another pool gets a number."""
        if (kind, name, pool) not in self.all:
            namesakes = sum(key[:2] == (kind, name) for key in self.all)
            label = f"{name} #{namesakes + 1}" if namesakes else name
            own_pool = (kind, name) if pool is None else pool
            self.all[kind, name, pool] = Station(kind, label, finite(limit), own_pool, self.window)
        return self.all[kind, name, pool]

    def pool_of(self, station: Station) -> tuple[list[Station], int | None]:
        """Those that share its limit, and that limit: the smallest of theirs."""
        visited = (each for each in self.all.values() if each.waits or each.busy_seconds)
        pool = [each for each in visited if each.pool == station.pool]
        return pool, min((each.limit for each in pool if each.limit), default=None)


def finite(limit: float | None) -> int | None:
    """A limit as the runtime takes it."""
    return None if limit is None or limit == math.inf else int(limit)
