import sqlite3
from contextlib import closing

import pytest
from attrs import evolve

from greenroom import kernel as k
from greenroom.effects import LedgerEntry
from greenroom.effects._stores.records import Lease, Record, RunRequest, SessionKey
from greenroom.effects._stores.urls import open_store
from greenroom.effects._stores.writes import Append, Intend, Submit


class Driver:
    """Steps a real kernel, and makes the writes that a session actor would."""

    def __init__(self, id="ticket", tenant=None):
        self.key = SessionKey(tenant, id)
        self.lease = Lease(1, "first")
        self.kernel = k.Kernel()
        self.run_id = ""
        self.records = []
        self.appended = 0
        self.observed = 0
        tools = (k.ToolSpec(name="refund"), k.ToolSpec(name="clerk", sub_agent=True))
        self.step(k.ConfigureRun(instructions="Be brief.", tools=tools))

    def step(self, event):
        seq = self.kernel.step_seq + 1
        step = self.kernel.step(
            k.Input(operation_id="op", event_id=str(seq), event=event, observed_at_ms=seq * 10)
        )
        assert step.fault is None
        record = Record(
            step_seq=seq,
            run_id=self.run_id,
            at_ms=seq * 10,
            event=event,
            observations=step.observations,
            first=self.observed + 1,
        )
        self.records.append(record)
        self.observed += len(step.observations)

    def pending(self, kind):
        return [effect for effect in self.kernel.pending.values() if isinstance(effect, kind)]

    def submit(self, run_id, **changes):
        run = RunRequest(
            id=run_id,
            session=self.key,
            root=self.key,
            path=("desk",),
            prompt="Hello",
            limits=k.Limits(),
            created_ms=1,
        )
        return Submit(evolve(run, **changes))

    def start(self, run_id, text="Hello"):
        self.run_id = run_id
        self.step(k.StartRun(text=text, run_id=run_id))
        return self.submit(run_id, prompt=text)

    def reply(self, text="", calls=()):
        (asked,) = self.pending(k.CallProvider)
        calls = tuple(k.ToolCall(name=name, arguments_json='{"cents":995}') for name in calls)
        self.step(k.ProviderResult(effect_id=asked.id, reply=k.Reply(text=text, calls=calls)))

    def finish_call(self, index=0, text="Refunded", result=k.ResultKind.OK):
        effect = self.pending(k.ExecuteTool)[index]
        self.step(k.ToolResult(effect_id=effect.id, text=text, result=result))

    def gate(self, expires_in_ms=None):
        effect = self.pending(k.ExecuteTool)[0]
        self.step(
            k.ApprovalRequired(
                effect_id=effect.id, arguments_json="{}", expires_in_ms=expires_in_ms
            )
        )

    def intend(self, call_id, claim=None):
        return Intend(
            session=self.key,
            lease=self.lease,
            after_seq=self.appended,
            intent_id=call_id,
            entry=LedgerEntry(at=5, capability="orders.write", effect_id=call_id[:64]),
            claim=claim,
        )

    def append(self, *, checkpoint=False):
        after_seq, self.appended = self.appended, len(self.records)
        return Append(
            session=self.key,
            lease=self.lease,
            after_seq=after_seq,
            records=tuple(self.records[after_seq:]),
            message_count=len(self.kernel.history),
            checkpoint=self.kernel.checkpoint() if checkpoint else None,
        )

    def until_gated(self, run_id):
        submit = self.start(run_id)
        self.reply(calls=["refund"])
        self.gate()
        return [submit, self.append()]


@pytest.fixture(scope="session")
def drive():
    return Driver


@pytest.fixture
def path(tmp_path):
    return tmp_path / "desk.db"


@pytest.fixture
def url(path):
    return f"sqlite:///{path}"


@pytest.fixture
async def store(url):
    store = await open_store(url)
    yield store
    await store.aclose()


@pytest.fixture
def db(path):
    """Another program's connection to the store's file."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        yield db
