"""The memories in a runtime's store."""

from greenroom.actors._journal import Journal
from greenroom.effects._stores.bank import BankInStore
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Write


class StoredBank(BankInStore):
    """The bank of every agent that names no other. It lasts as long as the store does."""

    def __init__(self, store: Store, journal: Journal) -> None:
        super().__init__(store)
        self._journal = journal

    async def _write(self, write: Write) -> None:
        await self._journal.submit(write).wait()
