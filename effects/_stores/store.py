"""What every store does."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

import trio

from greenroom.effects._idempotency.records import Claim, Key
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.browsing import Outline, SessionQuery
from greenroom.effects._stores.budgets import BudgetKey, StoredBudget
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
from greenroom.effects._stores.writes import Write
from greenroom.kernel import Message
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope


class Store(ABC):
    """Keeps sessions. Any method may raise `StoreError`; a `viewer` is a tenant, or None for all.

    One task of each runtime writes. Any task may read, and sees every write that has returned.
    Every `number` comes from one clock that rises in the order of commits, so a reader that goes
    on `after` the last number that it saw misses nothing.

    No release adds an abstract method, or gives a store a kind of write that it has not asked for.
    """

    durable: bool
    """Whether what is written outlives the runtime."""
    shared: bool
    """Whether other runtimes may write to it at the same time, so that it must be polled."""

    @abstractmethod
    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        """Commit writes in order, and give each one's refusal, or None if it landed.

        After `StoreUnavailable` the same batch is tried again, whether or not it had landed.
        """

    def write_nowait(self, write: Write) -> Exception | None:
        """Commit one write if that takes no waiting, and else raise `trio.WouldBlock`.

        Only a store in memory gains by overriding it.
        """
        raise trio.WouldBlock

    @abstractmethod
    async def load(self, session: SessionKey) -> StoredSession:
        """A consistent picture of a session; an empty one if it is new."""

    @abstractmethod
    async def inbox(self, root: SessionKey) -> Inbox:
        """The `inbox` of that picture alone."""

    @abstractmethod
    async def history(
        self, session: SessionKey, *, after: int = 0, limit: int = NEVER
    ) -> list[Message]:
        """Up to `limit` messages `after` the first so many, less the results of an open turn."""

    @abstractmethod
    async def message(self, session: SessionKey, position: int) -> Message | None:
        """The message at a position, counted from 0. It may be a result in a turn still open."""

    @abstractmethod
    async def journal(self, session: SessionKey, *, after: int, limit: int) -> list[Record]:
        """A session's first `limit` records after the step `after`."""

    @abstractmethod
    async def records(self, run_id: str, *, after: int, limit: int) -> list[Record]:
        """A run's first `limit` records that have an observation numbered above `after`."""

    @abstractmethod
    async def chain(self, session: SessionKey) -> StoredChain:
        """A session's ledger, unchecked."""

    @abstractmethod
    async def run(self, run_id: str) -> StoredRun | None:
        """The run with this id."""

    @abstractmethod
    async def run_by_key(self, session: SessionKey, key: str) -> StoredRun | None:
        """The session's run with this key."""

    @abstractmethod
    async def runs(self, root: SessionKey) -> list[StoredRun]:
        """Every run of a tree, at every depth, oldest first."""

    @abstractmethod
    async def unfinished_runs(self, viewer: str | None, *, limit: int) -> list[RunRequest]:
        """The oldest runs without a parent that have not ended."""

    @abstractmethod
    async def sessions(self, viewer: str | None, *, after: int, limit: int) -> list[Listing]:
        """The oldest root sessions whose `tree.number` is above `after`."""

    @abstractmethod
    async def find_sessions(
        self, viewer: str | None, query: SessionQuery, *, limit: int
    ) -> list[Listing]:
        """The newest root sessions that match the query."""

    @abstractmethod
    async def outline(self, root: SessionKey) -> Outline:
        """A consistent outline of a tree; an empty one if there is no such root."""

    @abstractmethod
    async def approval(self, approval_id: str) -> OpenApproval | None:
        """The open request with this id."""

    @abstractmethod
    async def approvals(self, viewer: str | None, *, after: int, limit: int) -> list[OpenApproval]:
        """The oldest open requests whose `number` is above `after`."""

    @abstractmethod
    async def doubts(
        self, viewer: str | None, *, id: str | None = None, limit: int = NEVER
    ) -> list[OpenDoubt]:
        """The oldest calls in doubt, or the one with this `id`."""

    @abstractmethod
    async def notices(self, viewer: str | None, *, after: int, limit: int) -> list[Notice]:
        """The oldest entries of the feed whose `number` is above `after`."""

    @abstractmethod
    async def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        """The live claim on an idempotency key."""

    @abstractmethod
    async def unsettled_keys(self, viewer: str | None) -> list[Claim]:
        """The claims that have not completed, oldest first."""

    @abstractmethod
    async def subscribers(
        self, tenant: str | None, topic: str, *, after: int, limit: int
    ) -> list[Subscription]:
        """The oldest subscriptions to a tenant's topic whose `number` is above `after`."""

    @abstractmethod
    async def subscriptions(self, session: SessionKey) -> list[Subscription]:
        """A session's subscriptions, oldest first."""

    @abstractmethod
    async def search_memories(self, query: MemoryQuery, *, now_ms: int) -> list[MemoryHit]:
        """As `MemoryBank.search`."""

    @abstractmethod
    async def memories(
        self, scope: MemoryScope, *, after: str, limit: int, now_ms: int
    ) -> list[MemoryRecord]:
        """As `MemoryBank.records`."""

    @abstractmethod
    async def memory_by_name(self, scope: MemoryScope, kind: str, name: str) -> MemoryRecord | None:
        """The memory with this key. It may have expired."""

    @abstractmethod
    async def has_memory(self, scope: MemoryScope, id: str) -> bool:
        """Whether a memory has this id. It may have expired."""

    @abstractmethod
    async def budget(self, key: BudgetKey) -> StoredBudget | None:
        """A shared budget, if it has been made."""

    @abstractmethod
    async def runs_on_budget(self, key: BudgetKey, *, limit: int) -> list[str]:
        """The ids of the oldest unfinished runs whose requests name this budget."""

    @abstractmethod
    async def clock(self) -> int:
        """The last number that was given out."""

    @abstractmethod
    async def changed_trees(self, *, after: int, limit: int) -> list[Tree]:
        """The trees whose owner or inputs have changed since `after`, in the order of `change`."""

    @abstractmethod
    async def due_trees(
        self, viewer: str | None, agents: Collection[str] | None, *, by_ms: int, limit: int
    ) -> list[Tree]:
        """Up to `limit` trees of these `agents`, or of any, that have no owner and are due."""

    @abstractmethod
    async def owners(self) -> list[Owner]:
        """Every owner that has not been evicted."""

    @abstractmethod
    async def aclose(self) -> None:
        """Let go of files and connections."""
