"""The SQLite store against the one in memory, on random writes."""

import tempfile

import trio
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from greenroom import kernel as k
from greenroom.effects._stores.records import Lease, OpenApproval
from greenroom.effects._stores.urls import open_store
from greenroom.effects._stores.writes import Decide, Withdraw

ACTIONS = ["advance"] * 6 + ["intend", "decide", "decide", "queue", "withdraw", "rival", "repeat"]
CALLS = [f"call_{n}" for n in range(4)]
KEYS = [None, "a", "b"]
TENANTS = [None, "", "acme"]

moves = st.tuples(st.sampled_from(ACTIONS), st.sampled_from(TENANTS), st.integers(0, 59))


class Writer:
    """Turns moves into writes. Only a session's true owner ever has new steps to append."""

    def __init__(self, drive, text):
        self.sessions = {tenant: drive("ticket", tenant) for tenant in TENANTS}
        self.text = text
        self.run_ids = ["unknown"]
        self.gates = []
        self.made = []

    def writes(self, action, tenant, n):
        writes = getattr(self, action)(self.sessions[tenant], n)
        self.made += writes
        return writes

    def new_run_id(self):
        self.run_ids.append(f"run{len(self.run_ids)}")
        return self.run_ids[-1]

    def advance(self, session, n):
        writes = []
        if session.kernel.run_id is None:
            writes.append(session.start(self.new_run_id(), self.text))
        elif n % 10 == 9:
            session.step(k.CancelOperation())
        if session.pending(k.CallProvider):
            session.reply(self.text, ["refund"] * ((n + 2) % 3))
        if session.pending(k.ExecuteTool) and n % 2:
            session.finish_call(-1, self.text)
        elif session.pending(k.ExecuteTool):
            session.gate()
            request = session.pending(k.RequestApproval)[-1]
            self.gates.append(OpenApproval(session.submit(session.run_id).run, request))
        elif asked := session.pending(k.RequestApproval):
            session.step(k.ApprovalResult(effect_id=asked[0].id, approved=n % 3 == 0))
        return [*writes, session.append(checkpoint=n % 4 == 1)]

    def intend(self, session, n):
        if n % 3 == 1:
            session.lease = Lease(session.lease.epoch + 1, "next")
        return [session.intend(CALLS[n % 4])]

    def decide(self, session, n):
        if not self.gates:
            return []
        gate = self.gates[-1 - n % len(self.gates)]
        answer = k.ApprovalResult(effect_id=gate.request.id, approved=True, reason=self.text)
        return [Decide(approval_id=gate.id, token=str(n % 2), answer=answer)]

    def queue(self, session, n):
        parent_id = "parent" if n % 2 else None
        return [session.submit(self.new_run_id(), key=KEYS[n % 3], parent_id=parent_id)]

    def withdraw(self, session, n):
        result = k.RunResult(termination=k.Termination.USER_ABORT, turns=n)
        return [Withdraw(self.run_ids[n % len(self.run_ids)], result)]

    def rival(self, session, n):
        return [evolve(session.intend(CALLS[n % 4]), lease=Lease(n % 3, "rival"))]

    def repeat(self, session, n):
        return [self.made[n % len(self.made)]] if self.made else []


async def everything_in(store, writer):
    seen = []
    for tenant, session in writer.sessions.items():
        seen += [await store.load(session.key), await store.history(session.key)]
        seen.append(await store.decisions(session.key))
        seen += [await store.unfinished_runs(tenant), await store.approvals(tenant)]
        seen += [await store.stored_intents(session.key, CALLS)]
        seen += [await store.run_by_key(session.key, key) for key in KEYS[1:]]
    for n, run_id in enumerate(writer.run_ids):
        seen += [await store.run(run_id), await store.records(run_id, after=n, limit=3)]
    return seen + [await store.approval(gate.id) for gate in writer.gates]


@given(st.lists(st.lists(moves, min_size=2, max_size=8), min_size=2, max_size=8), st.text())
def test_both_stores_agree(drive, batches, text):
    async def compare(folder):
        writer = Writer(drive, text)
        memory, sqlite = await open_store(None), await open_store(f"sqlite:///{folder}/desk.db")
        try:
            for moves in batches:
                batch = [write for move in moves for write in writer.writes(*move)]
                assert repr(await sqlite.write(batch)) == repr(await memory.write(batch))
                assert await everything_in(sqlite, writer) == await everything_in(memory, writer)
        finally:
            await sqlite.aclose()

    with tempfile.TemporaryDirectory() as folder:
        trio.run(compare, folder)
