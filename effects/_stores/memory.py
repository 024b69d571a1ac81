"""The default store. It keeps the frozen records themselves, so nothing is encoded."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from attrs import Factory, define
from trio.lowlevel import checkpoint

from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key
from greenroom.effects._idempotency.table import KeyTable
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._ledger.links import linked
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.errors import ApprovalClosed, DuplicateKey, LeaseLost
from greenroom.effects._stores.records import (
    Lease,
    OpenApproval,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
    StoredSession,
    derived_id,
)
from greenroom.effects._stores.store import Store, may_write
from greenroom.effects._stores.writes import Append, Decide, Intend, Submit, Withdraw, Write
from greenroom.kernel import (
    ApprovalResult,
    ApprovalSettled,
    Checkpoint,
    Message,
    MessageAdded,
    Observation,
    RunFinished,
    RunResult,
    ToolGated,
)


@define
class _Session:
    lease: Lease | None = None
    step_seq: int = 0
    observation_count: int = 0
    message_count: int = 0
    checkpoint: Checkpoint | None = None
    tail: list[Record] = Factory(list)
    messages: dict[int, Message] = Factory(dict)
    intents: dict[str, Lease] = Factory(dict)
    ledger: list[LedgerEntry] = Factory(list)
    unfinished: dict[str, RunRequest] = Factory(dict)
    decisions: dict[str, ApprovalResult] = Factory(dict)

    def first_messages(self, count: int) -> list[Message]:
        return [self.messages[position] for position in range(count)]


class MemoryStore(Store):
    """Keeps sessions until the runtime closes."""

    durable = False

    def __init__(self) -> None:
        self._sessions: defaultdict[SessionKey, _Session] = defaultdict(_Session)
        self._runs: dict[str, StoredRun] = {}
        self._records: defaultdict[str, list[Record]] = defaultdict(list)
        self._run_keys: dict[tuple[SessionKey, str], str] = {}
        self._approvals: dict[str, OpenApproval] = {}
        self._decision_tokens: dict[str, str] = {}
        self._keys = KeyTable()

    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        return [self.write_nowait(write) for write in batch]

    def write_nowait(self, write: Write) -> Exception | None:
        match write:
            case Append():
                return self._append(write)
            case Intend():
                return self._intend(write)
            case Submit():
                return self._submit(write.run)
            case Decide():
                return self._decide(write)
            case Withdraw():
                self._end_run(write.run_id, write.result)
                return None
            case BeginKey():
                return self._keys.begin(write)
            case EndKey():
                self._keys.end(write)
                return None

    def _append(self, append: Append) -> Exception | None:
        session = self._sessions[append.session]
        if session.step_seq > append.after_seq and session.lease == append.lease:
            return None
        if session.step_seq != append.after_seq or not may_write(append.lease, session.lease):
            return LeaseLost(append.session)
        session.lease = append.lease
        session.message_count = append.message_count
        for record in append.records:
            session.step_seq = record.step_seq
            session.observation_count += len(record.observations)
            session.tail.append(record)
            if record.observations:
                self._records[record.run_id].append(record)
            for observation in record.observations:
                self._index(session, record.run_id, observation)
        session.ledger += append.entries
        for end in append.key_ends:
            self._keys.end(end)
        if append.checkpoint is not None:
            session.checkpoint = append.checkpoint
            session.tail.clear()
        return None

    def _index(self, session: _Session, run_id: str, observation: Observation) -> None:
        match observation:
            case MessageAdded():
                session.messages[observation.position] = observation.message
            case ToolGated():
                approval = OpenApproval(self._runs[run_id].request, observation.request)
                self._approvals[approval.id] = approval
            case ApprovalSettled():
                self._approvals.pop(derived_id("approval", run_id, observation.effect_id), None)
                session.decisions.pop(observation.effect_id, None)
            case RunFinished():
                self._end_run(run_id, observation.result)

    def _intend(self, intent: Intend) -> Exception | None:
        session = self._sessions[intent.session]
        if not may_write(intent.lease, session.lease):
            return LeaseLost(intent.session)
        if session.lease != intent.lease and session.step_seq != intent.after_seq:
            return LeaseLost(intent.session)
        if earlier := session.intents.get(intent.intent_id):
            return None if earlier == intent.lease else LeaseLost(intent.session)
        if intent.claim and (refusal := self._keys.begin(intent.claim)):
            return refusal
        session.intents[intent.intent_id] = intent.lease
        session.ledger.append(intent.entry)
        session.lease = intent.lease
        return None

    def _submit(self, run: RunRequest) -> Exception | None:
        if run.id in self._runs:
            return None
        if run.key is not None:
            first = self._run_keys.setdefault((run.session, run.key), run.id)
            if first != run.id:
                return DuplicateKey(run.key)
        self._runs[run.id] = StoredRun(run)
        self._sessions[run.session].unfinished[run.id] = run
        return None

    def _decide(self, decision: Decide) -> Exception | None:
        if self._decision_tokens.get(decision.approval_id) == decision.token:
            return None
        approval = self._approvals.pop(decision.approval_id, None)
        if approval is None:
            return ApprovalClosed(decision.approval_id)
        self._decision_tokens[decision.approval_id] = decision.token
        self._sessions[approval.run.session].decisions[approval.request.id] = decision.answer
        return None

    def _end_run(self, run_id: str, result: RunResult) -> None:
        run = self._runs.get(run_id)
        if run is not None and run.result is None:
            self._runs[run_id] = StoredRun(run.request, result)
            del self._sessions[run.request.session].unfinished[run_id]

    async def load(self, session: SessionKey) -> StoredSession:
        await checkpoint()
        found = self._sessions.get(session)
        if found is None:
            return StoredSession()
        covered = found.checkpoint.message_count if found.checkpoint else 0
        return StoredSession(
            checkpoint=found.checkpoint,
            messages=tuple(found.first_messages(covered)),
            tail=tuple(found.tail),
            observation_count=found.observation_count,
            epoch=found.lease.epoch if found.lease else 0,
            runs=tuple(found.unfinished.values()),
        )

    async def is_idle_at(self, session: SessionKey, step_seq: int) -> bool:
        await checkpoint()
        found = self._sessions.get(session)
        return found is not None and found.step_seq == step_seq and not found.unfinished

    async def decisions(self, session: SessionKey) -> list[ApprovalResult]:
        await checkpoint()
        found = self._sessions.get(session)
        return list(found.decisions.values()) if found else []

    async def stored_intents(self, session: SessionKey, intent_ids: Sequence[str]) -> list[str]:
        await checkpoint()
        found = self._sessions.get(session)
        return [each for each in intent_ids if found and each in found.intents]

    async def chain(self, session: SessionKey) -> StoredChain:
        # Nobody can tamper with it here, so it is hashed only when it is read.
        await checkpoint()
        found, start = self._sessions.get(session), session.ledger_start
        links = tuple(linked(found.ledger if found else (), after=start))
        head = links[-1].hash if links else start
        return StoredChain(start=start, links=links, length=len(links), head=head)

    async def sessions(self) -> list[SessionKey]:
        await checkpoint()
        return list(self._sessions)

    async def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        await checkpoint()
        return self._keys.find(key, now_ms)

    async def unsettled_keys(self, viewer: str | None) -> list[Claim]:
        await checkpoint()
        return [claim for claim in self._keys.unsettled() if viewer in (None, claim.key.tenant)]

    async def history(self, session: SessionKey) -> list[Message]:
        await checkpoint()
        found = self._sessions.get(session)
        return found.first_messages(found.message_count) if found else []

    async def records(self, run_id: str, *, after: int, limit: int) -> list[Record]:
        await checkpoint()
        records = self._records.get(run_id, [])
        start = bisect_right(records, after, key=lambda r: r.first + len(r.observations) - 1)
        return records[start : start + limit]

    async def run(self, run_id: str) -> StoredRun | None:
        await checkpoint()
        return self._runs.get(run_id)

    async def run_by_key(self, session: SessionKey, key: str) -> StoredRun | None:
        return await self.run(self._run_keys.get((session, key), ""))

    async def unfinished_runs(self, viewer: str | None) -> list[RunRequest]:
        await checkpoint()
        unfinished = (run.request for run in self._runs.values() if run.result is None)
        return [r for r in unfinished if r.parent_id is None and r.session.visible_to(viewer)]

    async def approval(self, approval_id: str) -> OpenApproval | None:
        await checkpoint()
        return self._approvals.get(approval_id)

    async def approvals(self, viewer: str | None) -> list[OpenApproval]:
        await checkpoint()
        return [a for a in self._approvals.values() if a.run.session.visible_to(viewer)]

    async def aclose(self) -> None:
        await checkpoint()
