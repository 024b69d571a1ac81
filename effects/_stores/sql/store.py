"""The store's interface, over two connections."""

from collections.abc import Collection, Sequence

import trio

from greenroom.effects._idempotency.records import Claim, Key
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.browsing import Outline, SessionQuery
from greenroom.effects._stores.budgets import BudgetKey, StoredBudget
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.records import (
    NEVER,
    Inbox,
    Listing,
    Notice,
    OpenApproval,
    OpenDoubt,
    Owner,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
    StoredSession,
    Subscription,
    Tree,
)
from greenroom.effects._stores.sql import browsing, budgets, finding, keys, memories, reading
from greenroom.effects._stores.sql.database import Connection
from greenroom.effects._stores.sql.heads import Memo
from greenroom.effects._stores.sql.sharing import SharedReads
from greenroom.effects._stores.sql.writing import write_batch
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Write
from greenroom.kernel import Message
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope


class SqlStore(Store):
    """A batch is on the disk when `write` returns.

    Reads have a connection of their own, so they never wait for a writer.
    """

    durable = True
    shared = True

    def __init__(self, writer: Connection, reader: Connection) -> None:
        self._writer = writer
        self._reader = SharedReads(reader)
        self._memo = Memo()

    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        try:
            # Taken out, since a transaction that fails leaves it wrong.
            memo, self._memo = self._memo, Memo()
            verdicts, self._memo = await self._writer.run(write_batch, batch, memo)
            return verdicts
        except StoreUnavailable:
            raise
        except StoreError as error:
            if len(batch) <= 1:
                return [error] * len(batch)
        # Some write cannot be stored. Halving finds it, so that it fails no neighbour.
        middle = len(batch) // 2
        return [*await self.write(batch[:middle]), *await self.write(batch[middle:])]

    async def load(self, session: SessionKey) -> StoredSession:
        return await self._reader.run(reading.load, session)

    async def inbox(self, root: SessionKey) -> Inbox:
        return await self._reader.run(reading.inbox, root)

    async def history(
        self, session: SessionKey, *, after: int = 0, limit: int = NEVER
    ) -> list[Message]:
        return await self._reader.run(reading.history, session, after=after, limit=limit)

    async def message(self, session: SessionKey, position: int) -> Message | None:
        return await self._reader.run(reading.message, session, position)

    async def journal(self, session: SessionKey, *, after: int, limit: int) -> list[Record]:
        return await self._reader.run(reading.journal, session, after=after, limit=limit)

    async def records(self, run_id: str, *, after: int, limit: int) -> list[Record]:
        return await self._reader.run(reading.records, run_id, after=after, limit=limit)

    async def chain(self, session: SessionKey) -> StoredChain:
        return await self._reader.run(reading.chain, session)

    async def run(self, run_id: str) -> StoredRun | None:
        return await self._reader.run(finding.run, run_id)

    async def run_by_key(self, session: SessionKey, key: str) -> StoredRun | None:
        return await self._reader.run(finding.run_by_key, session, key)

    async def runs(self, root: SessionKey) -> list[StoredRun]:
        return await self._reader.run(finding.runs, root)

    async def unfinished_runs(self, viewer: str | None, *, limit: int) -> list[RunRequest]:
        return await self._reader.run(finding.unfinished_runs, viewer, limit=limit)

    async def sessions(self, viewer: str | None, *, after: int, limit: int) -> list[Listing]:
        return await self._reader.run(finding.sessions, viewer, after=after, limit=limit)

    async def find_sessions(
        self, viewer: str | None, query: SessionQuery, *, limit: int
    ) -> list[Listing]:
        return await self._reader.run(browsing.find_sessions, viewer, query, limit=limit)

    async def outline(self, root: SessionKey) -> Outline:
        return await self._reader.run(browsing.outline, root)

    async def approval(self, approval_id: str) -> OpenApproval | None:
        return await self._reader.run(finding.approval, approval_id)

    async def approvals(self, viewer: str | None, *, after: int, limit: int) -> list[OpenApproval]:
        return await self._reader.run(finding.approvals, viewer, after=after, limit=limit)

    async def doubts(
        self, viewer: str | None, *, id: str | None = None, limit: int = NEVER
    ) -> list[OpenDoubt]:
        return await self._reader.run(finding.doubts, viewer, id=id, limit=limit)

    async def notices(self, viewer: str | None, *, after: int, limit: int) -> list[Notice]:
        return await self._reader.run(finding.notices, viewer, after=after, limit=limit)

    async def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        return await self._reader.run(keys.find, key, now_ms)

    async def unsettled_keys(self, viewer: str | None) -> list[Claim]:
        return await self._reader.run(keys.unsettled, viewer)

    async def subscribers(
        self, tenant: str | None, topic: str, *, after: int, limit: int
    ) -> list[Subscription]:
        return await self._reader.run(finding.subscribers, tenant, topic, after=after, limit=limit)

    async def subscriptions(self, session: SessionKey) -> list[Subscription]:
        return await self._reader.run(finding.subscriptions, session)

    async def search_memories(self, query: MemoryQuery, *, now_ms: int) -> list[MemoryHit]:
        return await self._reader.run(memories.search, query, now_ms)

    async def memories(
        self, scope: MemoryScope, *, after: str, limit: int, now_ms: int
    ) -> list[MemoryRecord]:
        return await self._reader.run(memories.page, scope, after=after, limit=limit, now_ms=now_ms)

    async def memory_by_name(self, scope: MemoryScope, kind: str, name: str) -> MemoryRecord | None:
        return await self._reader.run(memories.by_name, scope, kind, name)

    async def has_memory(self, scope: MemoryScope, id: str) -> bool:
        return await self._reader.run(memories.exists, scope, id)

    async def budget(self, key: BudgetKey) -> StoredBudget | None:
        return await self._reader.run(budgets.find, key)

    async def runs_on_budget(self, key: BudgetKey, *, limit: int) -> list[str]:
        return await self._reader.run(budgets.runs_on, key, limit=limit)

    async def clock(self) -> int:
        return await self._reader.run(finding.clock)

    async def changed_trees(self, *, after: int, limit: int) -> list[Tree]:
        return await self._reader.run(finding.changed_trees, after=after, limit=limit)

    async def due_trees(
        self, viewer: str | None, agents: Collection[str] | None, *, by_ms: int, limit: int
    ) -> list[Tree]:
        return await self._reader.run(finding.due_trees, viewer, agents, by_ms=by_ms, limit=limit)

    async def owners(self) -> list[Owner]:
        return await self._reader.run(finding.owners)

    async def aclose(self) -> None:
        # SQLite's last connection to close folds the log into the file, which is the writer's job.
        await self._reader.aclose()
        await self._writer.aclose()
        await trio.lowlevel.checkpoint()
