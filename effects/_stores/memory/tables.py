"""The memory store's dicts, as the rules of writing change them."""

from collections.abc import Sequence

from attrs import Factory, define

from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key
from greenroom.effects._idempotency.table import KeyTable
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._stores.memory.purses import MemoryPurses
from greenroom.effects._stores.memory.shelves import MemoryShelves
from greenroom.effects._stores.memory.subscriptions import Subscriptions
from greenroom.effects._stores.records import (
    Doubt,
    Letter,
    Notice,
    OpenApproval,
    OpenDoubt,
    Owner,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
)
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.writes import Heartbeat
from greenroom.kernel import Checkpoint, Message, MessageAdded, RequestApproval, RunResult


@define(eq=False)
class Contents:
    """All that is kept of one session."""

    head: SessionHead
    tree: TreeHead | None
    checkpoint: Checkpoint | None = None
    journal: list[Record] = Factory(list)
    messages: dict[int, Message] = Factory(dict)
    ledger: list[LedgerEntry] = Factory(list)
    latest_run: str = ""


class MemoryTables:
    """See `Tables`. Only one runtime uses these at a time, so no owner ever expires."""

    def __init__(self) -> None:
        self.clock = 0
        self.sessions: dict[SessionKey, Contents] = {}
        self.owners: dict[str, Owner] = {}
        self.runs: dict[str, StoredRun] = {}
        self.run_keys: dict[tuple[SessionKey, str], str] = {}
        self.records: dict[str, list[Record]] = {}
        self.approvals: dict[str, OpenApproval] = {}
        self.doubts: dict[str, OpenDoubt] = {}
        self.notices: list[Notice] = []
        self.letters: dict[int, dict[str, Letter]] = {}
        self.keys = KeyTable()
        self.shelves = MemoryShelves()
        self.purses = MemoryPurses()
        self.subscriptions = Subscriptions()
        self._letter_tokens: dict[str, tuple[int, str]] = {}
        self._claim_tokens: dict[int, list[str]] = {}

    def trees(self) -> list[TreeHead]:
        """Every tree, oldest first."""
        return [each.tree for each in self.sessions.values() if each.tree is not None]

    def next_number(self) -> int:
        self.clock += 1
        return self.clock

    def session(self, key: SessionKey) -> SessionHead | None:
        found = self.sessions.get(key)
        return None if found is None else found.head

    def tree(self, root: SessionKey) -> TreeHead | None:
        found = self.sessions.get(root)
        return None if found is None else found.tree

    def add_session(self, session: SessionHead, tree: TreeHead | None) -> None:
        self.sessions[session.key] = Contents(session, tree)

    def erase(self, tree: TreeHead) -> None:
        root, number = tree.root, tree.number
        self.sessions = {k: v for k, v in self.sessions.items() if v.head.root != number}
        self.runs = {k: v for k, v in self.runs.items() if v.request.root != root}
        self.run_keys = {k: v for k, v in self.run_keys.items() if v in self.runs}
        self.records = {k: v for k, v in self.records.items() if k in self.runs}
        self.approvals = {k: v for k, v in self.approvals.items() if v.run.root != root}
        self.doubts = {k: v for k, v in self.doubts.items() if v.run.root != root}
        self.notices = [notice for notice in self.notices if notice.run.root != root]
        self._letter_tokens = {k: v for k, v in self._letter_tokens.items() if v[0] != number}
        self.letters.pop(number, None)
        for subscription in self.subscriptions.of_session(root):
            self.subscriptions.remove(root, subscription.topic)
        for token in self._claim_tokens.pop(number, ()):
            self.keys.forget_result(token)

    def owner(self, owner_id: str) -> Owner | None:
        return self.owners.get(owner_id)

    def note_heartbeat(self, heartbeat: Heartbeat) -> None:
        if heartbeat.owner not in self.owners:
            self.owners[heartbeat.owner] = Owner(id=heartbeat.owner, process=heartbeat.process)

    def remove_owner(self, owner_id: str) -> Sequence[TreeHead]:
        del self.owners[owner_id]
        return [tree for tree in self.trees() if tree.owner == owner_id]

    def run(self, run_id: str) -> StoredRun | None:
        return self.runs.get(run_id)

    def has_run_with_key(self, session: SessionHead, key: str) -> bool:
        return (session.key, key) in self.run_keys

    def add_run(self, number: int, session: SessionHead, run: RunRequest) -> None:
        self.runs[run.id] = StoredRun(run)
        self.sessions[session.key].latest_run = run.id
        if run.key is not None:
            self.run_keys[session.key, run.key] = run.id

    def end_run(self, run_id: str, result: RunResult) -> None:
        if run := self.runs.get(run_id):
            self.runs[run_id] = StoredRun(run.request, result)

    def add_record(self, session: SessionHead, record: Record) -> None:
        contents = self.sessions[session.key]
        contents.journal.append(record)
        if record.observations:
            self.records.setdefault(record.run_id, []).append(record)
        for observation in record.observations:
            if type(observation) is MessageAdded:
                contents.messages[observation.position] = observation.message

    def set_checkpoint(self, session: SessionHead, checkpoint: Checkpoint) -> None:
        self.sessions[session.key].checkpoint = checkpoint

    def extend_ledger(self, session: SessionHead, entries: Sequence[LedgerEntry]) -> None:
        self.sessions[session.key].ledger += entries

    def add_approval(
        self, number: int, session: SessionHead, run_id: str, request: RequestApproval
    ) -> None:
        approval = OpenApproval(self.runs[run_id].request, request, number)
        self.approvals[approval.id] = approval

    def approval(self, approval_id: str) -> OpenApproval | None:
        return self.approvals.get(approval_id)

    def remove_approval(self, approval_id: str) -> None:
        self.approvals.pop(approval_id, None)

    def add_doubt(self, number: int, session: SessionHead, doubt: Doubt) -> None:
        self.doubts[doubt.id] = OpenDoubt(self.runs[doubt.run_id].request, doubt)

    def take_doubt(self, doubt_id: str) -> OpenDoubt | None:
        return self.doubts.pop(doubt_id, None)

    def add_notice(
        self,
        number: int,
        session: SessionHead,
        run_id: str,
        at_ms: int,
        subject: RequestApproval | Doubt | RunResult,
    ) -> None:
        run = self.runs[run_id].request
        self.notices.append(Notice(number=number, at_ms=at_ms, run=run, subject=subject))

    def letter_token(self, key: str) -> str | None:
        found = self._letter_tokens.get(key)
        return None if found is None else found[1]

    def letters_waiting(self, tree: int) -> int:
        return len(self.letters.get(tree, ()))

    def add_letter(self, number: int, tree: TreeHead, letter: Letter, token: str) -> None:
        self._letter_tokens[letter.key] = (tree.number, token)
        self.letters.setdefault(tree.number, {})[letter.key] = letter

    def consume_letter(self, tree: int, key: str) -> None:
        self.letters.get(tree, {}).pop(key, None)

    def set_subscription(self, number: int, tree: TreeHead, topic: str, agent: str) -> None:
        self.subscriptions.set(number, tree.root, topic, agent)

    def remove_subscription(self, tree: TreeHead, topic: str) -> None:
        self.subscriptions.remove(tree.root, topic)

    def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        return self.keys.find(key, now_ms)

    def begin_key(self, write: BeginKey, tree: int | None) -> None:
        if refusal := self.keys.begin(write):
            raise refusal
        if tree is not None:
            self._claim_tokens.setdefault(tree, []).append(write.claim.token)

    def end_key(self, write: EndKey) -> None:
        self.keys.end(write)
