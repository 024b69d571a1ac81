"""The store's interface, over two connections."""

from collections.abc import Sequence
from typing import Self

import trio

from greenroom.effects._idempotency.records import Claim, Key
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.records import (
    OpenApproval,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
    StoredSession,
)
from greenroom.effects._stores.sqlite import keys, ledger, reading
from greenroom.effects._stores.sqlite.connection import Connection
from greenroom.effects._stores.sqlite.opening import open_connections
from greenroom.effects._stores.sqlite.writing import write_batch
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Write
from greenroom.kernel import ApprovalResult, Message


class SqliteStore(Store):
    """Keeps sessions in one file. A batch is on the disk when `write` returns.

    Reads have a connection of their own, so they never wait for a writer.
    """

    durable = True

    def __init__(self, writer: Connection, reader: Connection) -> None:
        self._writer = writer
        self._reader = reader

    @classmethod
    async def open(cls, path: str) -> Self:
        """The store in the file `path`, created if it is new. Raises `StoreError`."""
        return cls(*await open_connections(path))

    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        return await self._writer.run(write_batch, batch)

    async def load(self, session: SessionKey) -> StoredSession:
        return await self._reader.run(reading.load, session)

    async def is_idle_at(self, session: SessionKey, step_seq: int) -> bool:
        return await self._reader.run(reading.is_idle_at, session, step_seq)

    async def decisions(self, session: SessionKey) -> list[ApprovalResult]:
        return await self._reader.run(reading.decisions, session)

    async def stored_intents(self, session: SessionKey, intent_ids: Sequence[str]) -> list[str]:
        return await self._reader.run(reading.stored_intents, session, intent_ids)

    async def chain(self, session: SessionKey) -> StoredChain:
        return await self._reader.run(ledger.chain, session)

    async def sessions(self) -> list[SessionKey]:
        return await self._reader.run(reading.sessions)

    async def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        return await self._reader.run(keys.find, key, now_ms)

    async def unsettled_keys(self, viewer: str | None) -> list[Claim]:
        return await self._reader.run(keys.unsettled, viewer)

    async def history(self, session: SessionKey) -> list[Message]:
        return await self._reader.run(reading.history, session)

    async def records(self, run_id: str, *, after: int, limit: int) -> list[Record]:
        return await self._reader.run(reading.records, run_id, after=after, limit=limit)

    async def run(self, run_id: str) -> StoredRun | None:
        return await self._reader.run(reading.run, run_id)

    async def run_by_key(self, session: SessionKey, key: str) -> StoredRun | None:
        return await self._reader.run(reading.run_by_key, session, key)

    async def unfinished_runs(self, viewer: str | None) -> list[RunRequest]:
        return await self._reader.run(reading.unfinished_runs, viewer)

    async def approval(self, approval_id: str) -> OpenApproval | None:
        return await self._reader.run(reading.approval, approval_id)

    async def approvals(self, viewer: str | None) -> list[OpenApproval]:
        return await self._reader.run(reading.approvals, viewer)

    async def aclose(self) -> None:
        # The last connection to close folds the log into the file, which is the writer's job.
        await self._reader.aclose()
        await self._writer.aclose()
        await trio.lowlevel.checkpoint()
