"""The idempotency keys in a runtime's store."""

from greenroom.actors._journal import Journal
from greenroom.effects._bridge.entries import on_trio
from greenroom.effects._host import Host
from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key
from greenroom.effects._idempotency.stores import IdempotencyStore
from greenroom.effects._stores.store import Store


class StoredKeys(IdempotencyStore):
    """The keys of agents' calls, and of any `invoke` that is given this."""

    def __init__(
        self, store: Store, journal: Journal, host: Host, tenant: str | None = None
    ) -> None:
        self.tenant = tenant
        self._store = store
        self._journal = journal
        self._host = host

    @property
    def durable(self) -> bool:
        """Whether the runtime has a store."""
        return self._store.durable

    async def unsettled(self) -> list[Claim]:
        """The keys that are in doubt or still running, oldest first."""
        return await on_trio(self._host.home, self._store.unsettled_keys, self.tenant)

    def _now_ms(self) -> int:
        return self._host.now_ms()

    async def _find(self, key: Key) -> Claim | None:
        return await on_trio(self._host.home, self._store.claim_on, key, self._now_ms())

    async def _write(self, write: BeginKey | EndKey) -> None:
        await on_trio(self._host.home, lambda: self._journal.submit(write).wait_landed())
