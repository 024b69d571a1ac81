"""Steps a real kernel, and makes the writes that a session's actor would."""

from typing import Any, TypeVar

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key, KeyState, Replay
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._stores import writes as w
from greenroom.effects._stores.records import (
    Doubt,
    Lease,
    Letter,
    Record,
    RunRequest,
    SessionKey,
    approval_id_of,
    effect_id_of,
)

E = TypeVar("E")

CANCELLED = k.RunResult(termination=k.Termination.USER_ABORT, cancel_reason=k.CancelReason.USER)


class Author:
    """Writes one session. A child shares the lease of its `parent`."""

    def __init__(
        self, id: str = "ticket", tenant: str | None = None, *, parent: "Author | None" = None
    ) -> None:
        self.key = SessionKey(tenant, id)
        self.parent = parent
        self.lease: Lease = parent.lease if parent else Lease(self.key, 0, "")
        self.kernel = k.Kernel()
        self.run_id = ""
        self.records: list[Record] = []
        self.appended = self.observed = 0
        tools = (k.ToolSpec(name="refund"), k.ToolSpec(name="clerk", sub_agent=True))
        self.step(k.ConfigureRun(instructions="Be brief.", tools=tools))

    def step(self, event: k.Event) -> None:
        seq = self.kernel.step_seq + 1
        step = self.kernel.step(
            k.Input(operation_id="op", event_id=str(seq), event=event, observed_at_ms=seq * 10)
        )
        assert step.fault is None, step.fault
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

    def pending(self, kind: type[E]) -> list[E]:
        return [effect for effect in self.kernel.pending.values() if isinstance(effect, kind)]

    def reply(self, text: str = "", *tools: str) -> None:
        [asked] = self.pending(k.CallProvider)
        calls = tuple(k.ToolCall(name=name, arguments_json='{"cents":995}') for name in tools)
        self.step(k.ProviderResult(effect_id=asked.id, reply=k.Reply(text=text, calls=calls)))

    def finish_call(self, index: int = 0, text: str = "Refunded") -> None:
        self.step(k.ToolResult(effect_id=self.pending(k.ExecuteTool)[index].id, text=text))

    def gate(self, expires_in_ms: int | None = None) -> None:
        id = self.pending(k.ExecuteTool)[0].id
        self.step(
            k.ApprovalRequired(effect_id=id, arguments_json="{}", expires_in_ms=expires_in_ms)
        )

    def acquire(self, owner: str = "first") -> w.Acquire:
        self.lease = Lease(self.key, self.lease.epoch + 1, owner)
        return w.Acquire(self.lease, heartbeat(owner))

    def release(self, due_ms: int = 0, *, inputs_seen: int = 0) -> w.Release:
        return w.Release(lease=self.lease, inputs_seen=inputs_seen, due_ms=due_ms)

    def request(self, run_id: str, **changes: Any) -> RunRequest:
        run = RunRequest(
            id=run_id,
            session=self.key,
            root=self.lease.root,
            path=("desk", "clerk") if self.parent else ("desk",),
            parent_id=self.parent.run_id if self.parent else None,
            prompt="Hello",
            limits=k.Limits(),
            created_ms=1,
        )
        return evolve(run, **changes)

    def submit(self, run_id: str, **changes: Any) -> w.Submit:
        return w.Submit(self.request(run_id, **changes), self.lease)

    def start(self, run_id: str, text: str = "Hello") -> w.Submit:
        self.run_id = run_id
        self.step(k.StartRun(text=text, run_id=run_id))
        return self.submit(run_id, prompt=text)

    def withdraw(self, run_id: str) -> w.Withdraw:
        return w.Withdraw(run=self.request(run_id), lease=self.lease, result=CANCELLED, at_ms=7)

    def intend(self, index: int = 0, claim: BeginKey | None = None) -> w.Intend:
        call_id = self.pending(k.ExecuteTool)[index].call.id
        return w.Intend(
            session=self.key,
            lease=self.lease,
            after_seq=self.appended,
            intent_id=call_id,
            entry=LedgerEntry(at=5, capability="orders.write", effect_id=call_id),
            claim=claim,
        )

    def append(self, *, checkpoint: bool = False, **extras: Any) -> w.Append:
        after_seq, self.appended = self.appended, len(self.records)
        return w.Append(
            session=self.key,
            lease=self.lease,
            after_seq=after_seq,
            records=tuple(self.records[after_seq:]),
            message_count=self.kernel.message_count,
            checkpoint=self.kernel.checkpoint() if checkpoint else None,
            **extras,
        )

    def decide(self, token: str = "token") -> w.Decide:
        request = self.pending(k.RequestApproval)[-1]
        answer = k.ApprovalResult(effect_id=request.id, approved=True, by="ana")
        approval_id = approval_id_of(self.run_id, request.id)
        return w.Decide(approval_id=approval_id, token=token, answer=answer)

    def post(self, key: str, agent: str = "desk", at_ms: int = 3) -> w.Post:
        letter = Letter(key=key, run_id="", event=k.ConfigureRun(instructions=key))
        return w.Post(root=self.key, agent=agent, letter=letter, at_ms=at_ms)

    def doubt(self) -> Doubt:
        """Leave the first open call in doubt."""
        effect = self.pending(k.ExecuteTool)[0]
        self.step(k.Interrupted(effect_id=effect.id, started=True))
        return Doubt(
            id=effect_id_of(self.run_id, effect.call.id),
            run_id=self.run_id,
            call=effect.call,
            capability="orders.write",
            code="interrupted",
            at_ms=8,
        )

    def until_calling(self, run_id: str, calls: int = 1) -> list[w.Write]:
        """The writes of a new session, up to its first tool calls."""
        lease = [] if self.parent else [self.acquire()]
        submit = self.start(run_id)
        self.reply("", *["refund"] * calls)
        return [*lease, submit, self.append()]

    def until_gated(self, run_id: str) -> list[w.Write]:
        """The writes of a new session, up to a request for approval."""
        writes = self.until_calling(run_id)
        self.gate()
        return [*writes, self.append()]


def heartbeat(owner: str, lease_ms: int = 3_600_000) -> w.Heartbeat:
    return w.Heartbeat(owner=owner, process=f"process of {owner}", lease_ms=lease_ms)


def claim(token: str, *, value: str = "k", tenant: str | None = None, at_ms: int = 0) -> BeginKey:
    key = Key(tenant=tenant, namespace="tool", tool="refund", value=value)
    return BeginKey(claim=Claim(key=key, token=token, digest="d", lifetime_ms=100), at_ms=at_ms)


def complete(token: str, at_ms: int = 0) -> EndKey:
    return EndKey(token=token, at_ms=at_ms, state=KeyState.COMPLETED, replay=Replay(text="Paid."))


def settle(doubt: Doubt, token: str = "token") -> w.Settle:
    return w.Settle(
        doubt_id=doubt.id,
        token=token,
        entry=LedgerEntry(at=9, capability=doubt.capability, phase="committed"),
        key_end=complete(doubt.id),
        note=k.Message("user", "It did happen."),
    )
