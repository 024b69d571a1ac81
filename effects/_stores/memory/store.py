"""The memory store's reads."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from trio.lowlevel import checkpoint

from greenroom.effects._idempotency.records import Claim, Key
from greenroom.effects._ledger.links import linked
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.browsing import Member, Outline, SessionQuery
from greenroom.effects._stores.budgets import BudgetKey, StoredBudget
from greenroom.effects._stores.memory.tables import Contents, MemoryTables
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
from greenroom.effects._stores.rules.applying import apply
from greenroom.effects._stores.rules.heads import SessionHead
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Write
from greenroom.kernel import Message
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope


class MemoryStore(Store):
    """Keeps sessions until the runtime closes."""

    durable = False
    shared = False

    def __init__(self) -> None:
        self._tables = MemoryTables()

    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        return [self.write_nowait(write) for write in batch]

    def write_nowait(self, write: Write) -> Exception | None:
        return apply(self._tables, write)

    async def load(self, session: SessionKey) -> StoredSession:
        inbox = await self.inbox(session)
        found = self._tables.sessions.get(session)
        if found is None:
            return StoredSession(inbox=inbox)
        saved = found.checkpoint
        spans = saved.spans if saved else ()
        return StoredSession(
            inbox=inbox,
            checkpoint=saved,
            messages=tuple(found.messages[at] for span in spans for at in span),
            tail=tuple(found.journal[saved.step_seq if saved else 0 :]),
            observation_count=found.head.observation_count,
            intents=frozenset(found.head.intents),
        )

    async def inbox(self, root: SessionKey) -> Inbox:
        await checkpoint()
        tables = self._tables
        found = tables.sessions.get(root)
        if found is None:
            return Inbox(tree=Tree(root=root))
        if found.tree is None:  # A child has one run.
            run = tables.runs[found.latest_run]
            return Inbox(tree=Tree(root=root), runs=() if run.result else (run.request,))
        return Inbox(
            tree=found.tree.snapshot(),
            runs=tuple(tables.runs[run_id].request for run_id in found.tree.queue),
            letters=tuple(tables.letters.get(found.tree.number, {}).values()),
        )

    async def history(
        self, session: SessionKey, *, after: int = 0, limit: int = NEVER
    ) -> list[Message]:
        await checkpoint()
        found = self._tables.sessions.get(session)
        if found is None:
            return []
        return [found.messages[at] for at in range(found.head.message_count)[after:][:limit]]

    async def message(self, session: SessionKey, position: int) -> Message | None:
        await checkpoint()
        found = self._tables.sessions.get(session)
        return found.messages.get(position) if found else None

    async def journal(self, session: SessionKey, *, after: int, limit: int) -> list[Record]:
        await checkpoint()
        found = self._tables.sessions.get(session)
        return found.journal[after : after + limit] if found else []

    async def records(self, run_id: str, *, after: int, limit: int) -> list[Record]:
        await checkpoint()
        records = self._tables.records.get(run_id, [])
        start = bisect_right(records, after, key=lambda r: r.first + len(r.observations) - 1)
        return records[start : start + limit]

    async def chain(self, session: SessionKey) -> StoredChain:
        # Nobody can tamper with it here, so it is hashed only when it is read.
        await checkpoint()
        found, start = self._tables.sessions.get(session), session.ledger_start
        links = tuple(linked(found.ledger if found else (), after=start))
        head = links[-1].hash if links else start
        return StoredChain(start=start, links=links, length=len(links), head=head)

    async def run(self, run_id: str) -> StoredRun | None:
        await checkpoint()
        return self._tables.runs.get(run_id)

    async def run_by_key(self, session: SessionKey, key: str) -> StoredRun | None:
        return await self.run(self._tables.run_keys.get((session, key), ""))

    async def runs(self, root: SessionKey) -> list[StoredRun]:
        await checkpoint()
        return [run for run in self._tables.runs.values() if run.request.root == root]

    async def unfinished_runs(self, viewer: str | None, *, limit: int) -> list[RunRequest]:
        await checkpoint()
        unfinished = (run.request for run in self._tables.runs.values() if run.result is None)
        roots = (r for r in unfinished if r.parent_id is None and r.session.visible_to(viewer))
        return list(islice(roots, limit))

    async def sessions(self, viewer: str | None, *, after: int, limit: int) -> list[Listing]:
        await checkpoint()
        later = (each for each in self._tables.sessions.values() if each.head.number > after)
        return list(islice(_listings(later, viewer), limit))

    async def find_sessions(
        self, viewer: str | None, query: SessionQuery, *, limit: int
    ) -> list[Listing]:
        await checkpoint()
        listings = _listings(reversed(self._tables.sessions.values()), viewer)
        return list(islice((each for each in listings if query.matches(each.tree)), limit))

    async def outline(self, root: SessionKey) -> Outline:
        await checkpoint()
        tables = self._tables
        if (tree := tables.tree(root)) is None:
            return Outline()
        heads = (each.head for each in tables.sessions.values())
        return Outline(
            members=tuple(_member(head) for head in heads if head.root == tree.number),
            approvals=tuple(each for each in tables.approvals.values() if each.run.root == root),
            doubts=tuple(each for each in tables.doubts.values() if each.run.root == root),
        )

    async def approval(self, approval_id: str) -> OpenApproval | None:
        await checkpoint()
        return self._tables.approvals.get(approval_id)

    async def approvals(self, viewer: str | None, *, after: int, limit: int) -> list[OpenApproval]:
        await checkpoint()
        later = (each for each in self._tables.approvals.values() if each.number > after)
        return list(islice((each for each in later if each.run.session.visible_to(viewer)), limit))

    async def doubts(
        self, viewer: str | None, *, id: str | None = None, limit: int = NEVER
    ) -> list[OpenDoubt]:
        await checkpoint()
        asked = (each for key, each in self._tables.doubts.items() if id in (None, key))
        return [each for each in asked if each.run.session.visible_to(viewer)][:limit]

    async def notices(self, viewer: str | None, *, after: int, limit: int) -> list[Notice]:
        await checkpoint()
        notices = self._tables.notices
        start = bisect_right(notices, after, key=lambda notice: notice.number)
        later = (notices[position] for position in range(start, len(notices)))
        return list(islice((each for each in later if each.run.session.visible_to(viewer)), limit))

    async def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        await checkpoint()
        return self._tables.keys.find(key, now_ms)

    async def unsettled_keys(self, viewer: str | None) -> list[Claim]:
        await checkpoint()
        return [each for each in self._tables.keys.unsettled() if viewer in (None, each.key.tenant)]

    async def subscribers(
        self, tenant: str | None, topic: str, *, after: int, limit: int
    ) -> list[Subscription]:
        await checkpoint()
        return self._tables.subscriptions.to_topic(tenant, topic, after, limit)

    async def subscriptions(self, session: SessionKey) -> list[Subscription]:
        await checkpoint()
        return self._tables.subscriptions.of_session(session)

    async def search_memories(self, query: MemoryQuery, *, now_ms: int) -> list[MemoryHit]:
        await checkpoint()
        return self._tables.shelves.search(query, now_ms)

    async def memories(
        self, scope: MemoryScope, *, after: str, limit: int, now_ms: int
    ) -> list[MemoryRecord]:
        await checkpoint()
        return self._tables.shelves.page(scope, after, limit, now_ms)

    async def memory_by_name(self, scope: MemoryScope, kind: str, name: str) -> MemoryRecord | None:
        await checkpoint()
        return self._tables.shelves.by_name(scope, kind, name)

    async def has_memory(self, scope: MemoryScope, id: str) -> bool:
        await checkpoint()
        return self._tables.shelves.by_id(scope, id) is not None

    async def budget(self, key: BudgetKey) -> StoredBudget | None:
        await checkpoint()
        return self._tables.purses.get(key)

    async def runs_on_budget(self, key: BudgetKey, *, limit: int) -> list[str]:
        await checkpoint()
        unfinished = (run.request for run in self._tables.runs.values() if run.result is None)
        named = (run for run in unfinished if run.budget == key.name)
        return list(islice((run.id for run in named if run.session.tenant == key.tenant), limit))

    async def clock(self) -> int:
        await checkpoint()
        return self._tables.clock

    async def changed_trees(self, *, after: int, limit: int) -> list[Tree]:
        await checkpoint()
        changed = [tree.snapshot() for tree in self._tables.trees() if tree.change > after]
        return sorted(changed, key=lambda tree: tree.change)[:limit]

    async def due_trees(
        self, viewer: str | None, agents: Collection[str] | None, *, by_ms: int, limit: int
    ) -> list[Tree]:
        await checkpoint()
        free = (t for t in self._tables.trees() if t.owner is None and t.root.visible_to(viewer))
        due = (tree for tree in free if tree.due_ms is not None and tree.due_ms <= by_ms)
        return [tree.snapshot() for tree in due if agents is None or tree.agent in agents][:limit]

    async def owners(self) -> list[Owner]:
        await checkpoint()
        return list(self._tables.owners.values())

    async def aclose(self) -> None:
        await checkpoint()


def _listings(sessions: Iterable[Contents], viewer: str | None) -> Iterator[Listing]:
    for each in sessions:
        if each.tree is not None and each.head.key.visible_to(viewer):
            yield each.tree.listing(each.head)


def _member(head: SessionHead) -> Member:
    return Member(
        session=head.key,
        step_seq=head.step_seq,
        observation_count=head.observation_count,
        ledger_length=head.ledger_length,
    )
