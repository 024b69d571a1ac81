"""One budget as one runtime knows it."""

import logging
import math

import trio
from attrs import evolve

from greenroom.actors._errors import RuntimeClosed
from greenroom.effects._stores.budgets import BudgetKey, Spending, StoredBudget
from greenroom.effects._stores.errors import StoreUnavailable
from greenroom.effects._stores.store import Store

_logger = logging.getLogger("greenroom")

_POLL_SECONDS = 0.2


class Account:
    """Adds to the stored figures what has been spent here and is still on its way to the store."""

    def __init__(self, key: BudgetKey, store: Store) -> None:
        self.key = key
        self._store = store
        self._charged = self._stored = Spending()
        self._changed = trio.Event()
        self._lookout = trio.StrictFIFOLock()
        self._refills = 0
        self._warned_after: int | None = None
        self._is_closed = False

    def charge(self, spending: Spending) -> None:
        """Count a reply that has just come."""
        self._charged += spending

    def note_stored(self, spending: Spending) -> None:
        """Take note of a write to the budget, which has stored this much of what was charged."""
        self._stored += spending
        self._changed.set()
        self._changed = trio.Event()

    def close(self) -> None:
        """Have its waiters raise `RuntimeClosed`."""
        self._is_closed = True
        self._changed.set()

    async def read(self) -> StoredBudget | None:
        """Its figures now. A charge that lands during the read may count twice, and never not."""
        stored_before = self._stored
        found = await self._store.budget(self.key)
        return found and evolve(found, spent=found.spent + (self._charged - stored_before))

    async def wait_for_funds(self) -> None:
        """Wait until it has been seen not to be empty. One waiter looks, for all that queue."""
        refills = self._refills
        async with self._lookout:
            while self._refills == refills:
                changed = self._changed
                try:
                    found = await self.read()
                except StoreUnavailable:
                    await trio.sleep(_POLL_SECONDS)
                    continue
                if found is not None and not found.is_empty:
                    self._refills += 1
                    return
                if self._warned_after != refills:
                    self._warned_after = refills
                    _logger.warning("Model calls wait until budget %r is raised.", str(self.key))
                await self._wait_for_change(changed)

    async def wait_empty(self) -> None:
        """Wait until the store has it as empty."""
        while True:
            changed = self._changed
            found = await self._store.budget(self.key)
            if found is not None and found.is_empty:
                return
            await self._wait_for_change(changed)

    async def _wait_for_change(self, changed: trio.Event) -> None:
        with trio.move_on_after(_POLL_SECONDS if self._store.shared else math.inf):
            await changed.wait()
        if self._is_closed:
            raise RuntimeClosed
