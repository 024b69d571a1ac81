"""This runtime among the owners of a store."""

import logging

from greenroom.actors._journal import Journal, Ticket
from greenroom.effects._host import Host
from greenroom.effects._stores.records import Lease, Owner
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Acquire, Evict, Heartbeat

_logger = logging.getLogger("greenroom.store")

_BEATS_PER_LEASE = 4


class Owners:
    """One heartbeat keeps all of a runtime's leases. It writes nothing until it wants one."""

    def __init__(
        self, store: Store, journal: Journal, host: Host, lease_seconds: float, id: str | None
    ) -> None:
        self.id = id or host.new_id("runtime")
        self.last_seen: set[str] = set()
        """What `others` last gave."""
        self.lease_seconds = lease_seconds
        self.beat_seconds = lease_seconds / _BEATS_PER_LEASE
        self.is_known = False
        """Whether the store may have heard of this runtime."""
        self._store = store
        self._journal = journal
        self._host = host
        self._heartbeat = Heartbeat(
            owner=self.id, process=host.process(), lease_ms=round(lease_seconds * 1000)
        )

    def acquire(self, lease: Lease) -> Ticket:
        """Submit the write that takes a tree."""
        self.is_known = True
        return self._journal.submit(Acquire(lease, self._heartbeat))

    def beat(self) -> Ticket:
        """Submit a heartbeat. Behind a backlog it would be late, and every lease would go."""
        self.is_known = True
        return self._journal.submit_ahead(self._heartbeat)

    def leave(self) -> Ticket:
        """Submit the write that gives up whatever this runtime still holds."""
        return self._journal.submit(Evict(owner=self.id))

    async def others(self) -> set[str]:
        """The other runtimes that are alive. The dead are evicted, which frees their trees."""
        alive = set()
        for owner in await self._store.owners():
            if owner.id != self.id and not await self._evict_if_dead(owner):
                alive.add(owner.id)
        self.last_seen = alive
        return alive

    async def _evict_if_dead(self, owner: Owner) -> bool:
        has_ended = self._host.has_ended(owner.process)
        if has_ended or owner.expired:
            _logger.info("Evicting %s, which %s", owner.id, "died" if has_ended else "is silent")
            await self._journal.submit(Evict(owner=owner.id, only_if_expired=not has_ended)).wait()
        return has_ended or owner.expired
