"""Holds trees for work that is no run."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

import trio

from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._past import listing
from greenroom.actors._past.errors import SessionExists
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.errors import LeaseLost, StoreError
from greenroom.effects._stores.records import Lease, SessionKey, Tree
from greenroom.effects._stores.writes import Acquire, Erase, Evict, Heartbeat, Write
from greenroom.supervision import ActorStopped, cleanup_scope

_LEAVING_SECONDS = 30.0


class Keeper:
    """An owner apart from its runtime, so that a lease of its own shuts that runtime out too.

    `on_release` hears of each tree that it lets go, since a message may have come meanwhile.
    """

    def __init__(self, services: Services, *, on_release: Callable[[SessionKey], None]) -> None:
        self.services = services
        self._on_release = on_release
        self._heartbeat = Heartbeat(
            owner=services.host.new_id("keeper"),
            process=services.host.process(),
            lease_ms=round(services.owners.lease_seconds * 1000),
        )
        self._beating: trio.CancelScope | None = None
        self._held: dict[SessionKey, None] = {}  # A set that keeps its order.
        self._undo: list[Write] = []

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[None]:
        """Take trees inside this block. They are let go at its end, however it ends."""
        try:
            yield
        finally:
            await self._leave()

    async def write(self, *writes: Write) -> None:
        """Store writes in order, and raise the first refusal."""
        for ticket in [self.services.journal.submit(write) for write in writes]:
            await ticket.wait()

    async def take(self, trees: Sequence[Tree]) -> list[Lease]:
        """The leases of those trees that had no owner when they were read, and have had none."""
        leases = [self._next_lease(tree) for tree in trees if tree.owner is None]
        tickets = [self.services.journal.submit(self._acquire(lease)) for lease in leases]
        for ticket in tickets:
            with suppress(LeaseLost):
                await ticket.wait()
        return [lease for lease, ticket in zip(leases, tickets, strict=True) if ticket.landed]

    async def create(self, root: SessionKey) -> Lease:
        """Make a blank tree, to be erased again unless it is kept. Raises `SessionExists`.

        It takes the place of one that a crash left incomplete.
        """
        listing.check_is_root(root)
        store = self.services.store
        await self.services.owners.others()
        found = await listing.find(store, root)
        if found and await listing.is_incomplete(store, found):
            await self.write(*map(Erase, await self.take([found.tree])))
        if not (await store.inbox(root)).tree.number:
            blank = Tree(root=root)
            self.unless_kept(Erase(self._next_lease(blank)))
            for lease in await self.take([blank]):
                return lease
        raise SessionExists(f"There is already a session {root.id!r}.")

    def unless_kept(self, write: Write) -> None:
        """Have this written at the end, if the work does not get as far as `keep`."""
        self._undo.append(write)

    def keep(self) -> None:
        """Let what was made stay."""
        self._undo.clear()

    def _next_lease(self, tree: Tree) -> Lease:
        return Lease(tree.root, tree.epoch + 1, self._heartbeat.owner)

    def _acquire(self, lease: Lease) -> Acquire:
        if self._beating is None:
            self._beating = trio.CancelScope()
            if self.services.store.shared:
                beat = partial(self._beat, self._beating)
                with suppress(ActorStopped):  # The runtime is closing, as the journal will say.
                    self.services.alarms.start_soon(f"heartbeat {lease.owner}", beat)
        self._held[lease.root] = None
        return Acquire(lease, self._heartbeat)

    async def _beat(self, scope: trio.CancelScope) -> None:
        with scope, suppress(RuntimeClosed):
            while True:
                await trio.sleep(self.services.owners.beat_seconds)
                await trio.lowlevel.checkpoint_if_cancelled()  # No beat may follow the eviction.
                # If a failure costs it a lease, its next write says so.
                with suppress(StoreError):
                    await self.write(self._heartbeat)

    async def _leave(self) -> None:
        """Evicting itself releases every lease. If that fails, they run out."""
        beating, self._beating = self._beating, None
        undo, self._undo = self._undo, []
        held, self._held = self._held, {}
        if beating is None:
            return
        beating.cancel()
        with cleanup_scope(_LEAVING_SECONDS), suppress(StoreError, RuntimeClosed):
            for write in undo:
                self.services.journal.submit(write)
            await self.write(Evict(owner=self._heartbeat.owner))
        for root in held:
            self._on_release(root)
