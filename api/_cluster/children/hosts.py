"""The workers that a parent can place a child on."""

from collections.abc import Callable
from contextlib import suppress

import trio

from greenroom._cluster.children import guest
from greenroom._cluster.children.terms import Assignment, Departure, Orders
from greenroom._cluster.errors import ClusterError
from greenroom._cluster.homes import ranked
from greenroom._cluster.peers import Peers
from greenroom.actors._ownership.steward import POLL_SECONDS
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.records import SessionKey


class HostLost(Exception):
    """It is not known whether a host still runs a child."""


class Hosts:
    """`workers` gives those that have a heartbeat."""

    def __init__(self, core: Core, peers: Peers, workers: Callable[[], list[str]]) -> None:
        self._core = core
        self._peers = peers
        self._workers = workers
        self._failed_at: dict[str, float] = {}

    def for_child(self, child: SessionKey) -> list[str]:
        """Those to try. This worker comes after the others, but before any that has just failed."""
        owners = self._core.services.owners
        since = trio.current_time() - owners.lease_seconds
        failed = self._failed_at = {each: at for each, at in self._failed_at.items() if at > since}
        workers = ranked(self._workers(), child)
        return sorted(workers, key=lambda worker: (worker in failed, worker == owners.id))

    async def place(
        self, worker: str, assignment: Assignment, orders: Callable[[], Orders]
    ) -> Departure | None:
        """Have a worker run a child until it departs. None if it refuses. Raises `HostLost`."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch_heartbeat, worker, nursery.cancel_scope)
            nursery.start_soon(self._escort, worker, assignment, orders, nursery.cancel_scope)
            with suppress(ClusterError):
                departure = await self._peers.call(worker, guest.host, assignment)
                nursery.cancel_scope.cancel()
                return departure
            nursery.cancel_scope.cancel()
        self._failed_at[worker] = trio.current_time()
        raise HostLost

    async def _watch_heartbeat(self, worker: str, waiting: trio.CancelScope) -> None:
        while worker in self._workers():
            await trio.sleep(POLL_SECONDS)
        waiting.cancel()

    async def _escort(
        self,
        worker: str,
        assignment: Assignment,
        orders: Callable[[], Orders],
        waiting: trio.CancelScope,
    ) -> None:
        """Orders are sent again and again, since one may come before the child is there.

        Empty ones go now and then too: a host may reach the store, and yet be out of reach.
        """
        child, lease, owners = assignment.child, assignment.lease, self._core.services.owners
        heard_at = trio.current_time()
        while True:
            waiting.deadline = heard_at + owners.lease_seconds
            await trio.sleep(POLL_SECONDS / 2)
            if orders() != Orders() or trio.current_time() >= heard_at + owners.beat_seconds:
                with suppress(ClusterError):
                    await self._peers.call(worker, guest.steer, child, lease, orders())
                    heard_at = trio.current_time()
