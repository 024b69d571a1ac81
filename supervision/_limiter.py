"""A limit on concurrency that no one caller can monopolise.

Each key that holds or awaits a permit has a lane. The lanes that could use a permit stand in a
rota; a free permit goes to the first, which then moves to the back. Permits are handed over at
once, so whenever one is free the rota is empty, and a newcomer who takes it passes nobody.
"""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Hashable
from contextlib import AbstractAsyncContextManager

import attrs
import trio

from greenroom.supervision._checks import check_count
from greenroom.supervision._statistics import LimiterStatistics


@attrs.define(eq=False)
class _Lane:
    held: int = 0
    # An OrderedDict is a queue that can be left from the middle in constant time.
    waiters: OrderedDict[trio.lowlevel.Task, None] = attrs.Factory(OrderedDict)


class FairLimiter:
    """Lends `total` permits, at most `share` of them to one key at a time.

    Waiters are served round-robin between keys, and in order of arrival within a key.
    """

    def __init__(self, total: int, *, share: int | None = None) -> None:
        check_count("total", total, least=1)
        if share is not None:
            check_count("share", share, least=1)
        self._total = total
        self._share = math.inf if share is None else share
        self._held = 0
        self._waiting = 0
        self._lanes: dict[Hashable, _Lane] = {}
        self._rota: OrderedDict[_Lane, None] = OrderedDict()

    @property
    def total(self) -> int:
        """The number of permits. Raising it admits waiters; lowering it takes none back."""
        return self._total

    @total.setter
    def total(self, total: int) -> None:
        check_count("total", total, least=1)
        self._total = total
        self._hand_out()

    def permit(self, key: Hashable) -> AbstractAsyncContextManager[None, None]:
        """Hold one permit for `key` during an `async with` block.

        Entering checks for cancellation, but yields to other tasks only if it has to wait.
        """
        return _Permit(self, key)

    def statistics(self) -> LimiterStatistics:
        """How busy the limiter is now."""
        return LimiterStatistics(
            total=self._total, held=self._held, waiting=self._waiting, keys=len(self._lanes)
        )

    async def _acquire(self, key: Hashable) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        lane = self._lanes.get(key)
        if lane is None:
            lane = self._lanes[key] = _Lane()
        if self._held < self._total and lane.held < self._share:
            self._held += 1
            lane.held += 1
        else:
            await self._wait_for_turn(key, lane)

    async def _wait_for_turn(self, key: Hashable, lane: _Lane) -> None:
        task = trio.lowlevel.current_task()
        lane.waiters[task] = None
        self._waiting += 1
        self._join_rota(lane)

        # trio never aborts a task that was rescheduled, so a permit handed over always arrives.
        def abort(_: object) -> trio.lowlevel.Abort:
            del lane.waiters[task]
            self._waiting -= 1
            if not lane.waiters:
                self._rota.pop(lane, None)
                if not lane.held:
                    del self._lanes[key]
            return trio.lowlevel.Abort.SUCCEEDED

        await trio.lowlevel.wait_task_rescheduled(abort)

    def _release(self, key: Hashable) -> None:
        lane = self._lanes[key]
        self._held -= 1
        lane.held -= 1
        if not lane.held and not lane.waiters:
            del self._lanes[key]
        self._join_rota(lane)
        self._hand_out()

    def _join_rota(self, lane: _Lane) -> None:
        """Put `lane` at the back if it could use a permit. One already there keeps its place."""
        if lane.waiters and lane.held < self._share:
            self._rota[lane] = None

    def _hand_out(self) -> None:
        while self._rota and self._held < self._total:
            lane, _ = self._rota.popitem(last=False)
            task, _ = lane.waiters.popitem(last=False)
            self._waiting -= 1
            self._held += 1
            lane.held += 1
            self._join_rota(lane)
            trio.lowlevel.reschedule(task)


@attrs.define
class _Permit:
    limiter: FairLimiter
    key: Hashable

    @trio.lowlevel.enable_ki_protection
    async def __aenter__(self) -> None:
        await self.limiter._acquire(self.key)

    @trio.lowlevel.enable_ki_protection
    async def __aexit__(self, *exc_info: object) -> None:
        self.limiter._release(self.key)
