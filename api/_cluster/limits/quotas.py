"""A worker's side of the limits: its quotas, and the reports that keep them."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import trio
from attrs import Factory, define

from greenroom._cluster.errors import ClusterError
from greenroom._cluster.limits.allotter import Demand, Grant, Report
from greenroom.supervision import cleanup_scope

_logger = logging.getLogger("greenroom.cluster")

_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 0.5
_GATHERING_SECONDS = 0.005
_FAREWELL_SECONDS = 1.0


@define
class _Quota:
    limit: int
    granted: int = 0
    in_use: int = 0
    wanted: int = 0
    queue: trio.lowlevel.ParkingLot = Factory(trio.lowlevel.ParkingLot)


class Quotas:
    """A call within the quota asks nobody. With the allotter out of reach, calls wait."""

    def __init__(
        self, send: Callable[[Report], Awaitable[Grant]], worker: str, lease: float
    ) -> None:
        self._send = send
        self._worker = worker
        self._lease = lease
        self._quotas: dict[str, _Quota] = {}
        self._valid_until = 0.0
        self._paused_until: dict[str, float] = {}
        self._untold_pauses: dict[str, float] = {}
        self._has_news = trio.Event()
        self._is_failing = False

    @asynccontextmanager
    async def permit(self, key: str, limit: int) -> AsyncIterator[None]:
        """Hold one of the cluster's `limit` permits for `key`."""
        quota = self._quotas.setdefault(key, _Quota(limit))
        quota.limit = min(quota.limit, limit)
        quota.wanted += 1
        try:
            while not self._room(quota):
                if quota.wanted == 1:
                    self._has_news.set()
                await quota.queue.park()
            quota.in_use += 1
            try:
                yield
            finally:
                quota.in_use -= 1
        finally:
            quota.wanted -= 1
            quota.queue.unpark(count=self._room(quota))

    def pause(self, key: str, seconds: float) -> None:
        """Have every worker hold back the calls of `key`."""
        until = trio.current_time() + seconds
        self._untold_pauses[key] = max(until, self._untold_pauses.get(key, until))
        self._has_news.set()

    def pause_left(self, key: str) -> float:
        """The seconds for which any worker was last known to have been told to wait."""
        return max(0.0, self._paused_until.get(key, 0.0) - trio.current_time())

    async def keep(self) -> None:
        """Report until cancelled, and then give back what is not in use."""
        try:
            while True:
                await self._make_round()
                await trio.sleep(_GATHERING_SECONDS)
                with trio.move_on_after(_BUSY_SECONDS if self._quotas else _IDLE_SECONDS):
                    await self._has_news.wait()
        finally:
            for quota in self._quotas.values():
                quota.granted = 0
            with cleanup_scope(_FAREWELL_SECONDS), suppress(ClusterError):
                await self._send(self._report())

    def _room(self, quota: _Quota) -> int:
        is_valid = trio.current_time() < self._valid_until
        return max(0, quota.granted - quota.in_use) if is_valid else 0

    async def _make_round(self) -> None:
        self._has_news = trio.Event()
        sent_at, pauses = trio.current_time(), dict(self._untold_pauses)
        try:
            with trio.fail_after(self._lease):
                grant = await self._send(self._report())
        except (ClusterError, trio.TooSlowError) as error:
            if not self._is_failing:
                _logger.warning("Model calls wait, since their limits cannot be kept: %r", error)
            self._is_failing = True
            await trio.sleep(_IDLE_SECONDS)
            return
        self._is_failing = False
        self._valid_until = sent_at + self._lease
        self._untold_pauses = dict(self._untold_pauses.items() - pauses.items())
        self._take(grant)

    def _report(self) -> Report:
        now = trio.current_time()
        demands = {
            key: Demand(limit=each.limit, holds=max(each.granted, each.in_use), wants=each.wanted)
            for key, each in self._quotas.items()
        }
        pauses = {key: until - now for key, until in self._untold_pauses.items()}
        return Report(worker=self._worker, lease=self._lease, demands=demands, pauses=pauses)

    def _take(self, grant: Grant) -> None:
        now = trio.current_time()
        self._paused_until = {key: now + seconds for key, seconds in grant.pauses.items()}
        for key, granted in grant.quotas.items():
            quota = self._quotas[key]
            if granted < quota.granted:
                self._has_news.set()  # Another worker may be waiting for the difference.
            quota.granted = granted
            quota.queue.unpark(count=self._room(quota))
            if not quota.wanted and not granted:
                del self._quotas[key]
