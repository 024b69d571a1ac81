"""The SQL stores against the one in memory, on random batches that mix writes to the same rows."""

import itertools
import tempfile
from contextlib import AsyncExitStack, aclosing

import trio
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom import kernel as k
from greenroom import stores as s
from greenroom.effects._stores.contract.author import Author, claim, complete, heartbeat, settle
from greenroom.effects._stores.memory.store import MemoryStore
from greenroom.effects._stores.urls import open_store
from support.postgres import empty

ACTIONS = ["advance"] * 8 + ["intend", "decide", "settle", "repeat"] * 2
ACTIONS += ["queue", "withdraw", "cancel", "release", "evict", "erase", "rival", "key", "wait"]
TENANTS = [None, "acme"]
KEYS = [None, "a", "b"]


class Writer:
    """Turns moves into writes. Each goes to `memory` at once, for the verdict to expect."""

    def __init__(self, text):
        self.memory = MemoryStore()
        self.text = text
        self.now_ms = 0
        self.trees = {tenant: [Author("ticket", tenant)] for tenant in TENANTS}
        self.ids = (f"id{n}" for n in itertools.count())
        self.sessions = {tree[0].key for tree in self.trees.values()}
        self.runs, self.tokens, self.decisions, self.doubts, self.made = (
            ["none"],
            ["none"],
            [],
            [],
            [],
        )

    def batch(self, moves):
        for action, tenant, n in moves:
            for write in list(getattr(self, action)(self.trees[tenant], n)):
                self.made.append(write)
                yield write, self.memory.write_nowait(write)
            if action in ("erase", "wait"):  # No runtime repeats a write from before either.
                self.made.clear()

    def new(self, kept):
        kept.append(next(self.ids))
        return kept[-1]

    def own(self, tree, n):
        root = tree[0]
        head = self.memory._tables.tree(root.key)
        if head is None or head.owner is None:
            yield root.acquire(f"owner{n % 2}")
            for member in tree:
                member.lease = root.lease

    def advance(self, tree, n):
        yield from self.own(tree, n)
        if n % 7 == 6 and tree[0].kernel.run_id:
            tree.append(Author(next(self.ids), tree[0].key.tenant, parent=tree[0]))
            self.sessions.add(tree[-1].key)
        author, doubts = tree[-1], ()
        if author.kernel.run_id is None:
            yield author.start(self.new(self.runs), self.text)
        elif n % 10 == 9:
            author.step(k.CancelOperation())
        if author.pending(k.CallProvider):
            author.reply(self.text, *["refund"] * ((n + 2) % 3))
        elif author.pending(k.ExecuteTool) and n % 3 == 0:
            author.gate()
            self.decisions.append(author.decide())
        elif author.pending(k.ExecuteTool) and n % 3 == 1:
            self.doubts += (doubts := (author.doubt(),))
        elif author.pending(k.ExecuteTool):
            author.finish_call(-1, self.text)
        elif asked := author.pending(k.RequestApproval):
            author.step(k.ApprovalResult(effect_id=asked[0].id, approved=n % 3 == 0))
        ends = (complete(self.tokens[-1], self.now_ms),) * (n % 2)
        notes = tuple(f"settle:{d.id}" for d in self.doubts if d.run_id == author.run_id and n > 40)
        yield author.append(checkpoint=n % 4 == 1, doubts=doubts, key_ends=ends, letters=notes)
        if author.parent and author.kernel.run_id is None:
            tree.pop()

    def claim(self, n):
        return claim(self.new(self.tokens), value=str(n % 3), at_ms=self.now_ms)

    def intend(self, tree, n):
        if tree[-1].pending(k.ExecuteTool):
            yield tree[-1].intend(-(n % 2), self.claim(n) if n % 4 else None)

    def decide(self, tree, n):
        if self.decisions:
            yield evolve(self.decisions[-1 - n % len(self.decisions)], token=str(n % 2))

    def settle(self, tree, n):
        if self.doubts:
            yield settle(self.doubts[-1 - n % len(self.doubts)], str(n % 2))

    def queue(self, tree, n):
        run = tree[0].request(self.new(self.runs), key=KEYS[n % 3], path=(f"agent{n % 2}",))
        yield s.Submit(run, tree[0].lease if n % 2 else None)

    def withdraw(self, tree, n):
        if (run_id := self.runs[n % len(self.runs)]) != tree[0].run_id:
            yield tree[0].withdraw(run_id)

    def cancel(self, tree, n):
        yield s.Cancel(self.runs[-1 - n % len(self.runs)], k.CancelReason.USER)

    def release(self, tree, n):
        yield tree[0].release(n, inputs_seen=n % 3)

    def evict(self, tree, n):
        yield s.Evict(owner=f"owner{n % 2}", only_if_expired=n % 5 == 0)
        yield heartbeat(f"owner{n % 3}")

    def erase(self, tree, n):
        yield from self.own(tree, n)
        yield s.Erase(tree[0].lease)
        tree[:] = [Author("ticket", tree[0].key.tenant)]

    def rival(self, tree, n):
        yield evolve(tree[0].submit(next(self.ids)), lease=s.Lease(tree[0].key, n % 3, "rival"))

    def key(self, tree, n):
        state = [None, s.KeyState.IN_DOUBT, s.KeyState.COMPLETED][n % 3]
        end = s.EndKey(token=self.tokens[n % len(self.tokens)], at_ms=self.now_ms, state=state)
        yield end if n % 2 else self.claim(n)

    def wait(self, tree, n):
        self.now_ms += 60
        return []

    def repeat(self, tree, n):
        yield from self.made[-1 - n % 8 :]


def unnumbered(tree):
    """Each store's clock runs at a pace of its own."""
    return evolve(tree, number=0, change=0)


async def everything_in(store, writer):
    seen = []
    for key in sorted(writer.sessions, key=str):
        stored = await store.load(key)
        seen += [evolve(stored, inbox=evolve(stored.inbox, tree=unnumbered(stored.inbox.tree)))]
        seen += [await store.history(key), await store.chain(key), await store.runs(key)]
    for viewer in TENANTS:
        page = {"after": 0, "limit": 999}
        seen += [await store.unfinished_runs(viewer, limit=99), await store.doubts(viewer)]
        seen += [await store.approvals(viewer, **page), await store.unsettled_keys(viewer)]
        seen += [[evolve(each, number=0) for each in await store.notices(viewer, **page)]]
        seen += [[evolve(e, tree=unnumbered(e.tree)) for e in await store.sessions(viewer, **page)]]
        seen += [{each.root for each in await store.due_trees(viewer, None, by_ms=30, limit=9)}]
    seen += [
        await store.claim_on(claim("", value=value).claim.key, writer.now_ms) for value in "012"
    ]
    seen += [await store.records(writer.runs[-1], after=1, limit=3), set(await store.owners())]
    return [*seen, [each.root for each in await store.changed_trees(after=0, limit=9)]]


async def compare(url, random, text):
    """Two connections take turns, so that neither may trust what it remembers."""
    writer = Writer(text)
    async with AsyncExitStack() as stack:
        both = [await stack.enter_async_context(aclosing(await open_store(url))) for _ in "ab"]
        for _ in range(5):
            moves = [
                (random.choice(ACTIONS), random.choice(TENANTS), random.randrange(60))
                for _ in range(random.choice([2, 10, 30]))
            ]
            expected = list(writer.batch(moves))
            verdicts = await random.choice(both).write([write for write, _ in expected])
            assert repr(verdicts) == repr([verdict for _, verdict in expected])
            assert await everything_in(both[0], writer) == await everything_in(
                writer.memory, writer
            )


cases = given(random=st.randoms(use_true_random=True), text=st.text())


@settings(max_examples=12)
@cases
def test_sqlite_agrees_with_memory(random, text):
    with tempfile.TemporaryDirectory() as folder:
        trio.run(compare, f"sqlite:///{folder}/desk.db", random, text)


def test_postgres_agrees_with_memory(postgres):
    @settings(max_examples=4)
    @cases
    def agrees(random, text):
        try:
            trio.run(compare, postgres, random, text)
        finally:
            empty(postgres)

    agrees()
