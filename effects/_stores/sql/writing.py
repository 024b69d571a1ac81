"""The statements behind the rules of writing. They run in the writer's thread."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._ledger.links import linked
from greenroom.effects._stores.records import (
    Doubt,
    Letter,
    OpenApproval,
    OpenDoubt,
    Owner,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
    approval_id_of,
)
from greenroom.effects._stores.rules.applying import apply
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.sql import keys, rows
from greenroom.effects._stores.sql.budgets import SqlPurses
from greenroom.effects._stores.sql.database import Database, Row, marks, unstorable
from greenroom.effects._stores.sql.documents import record_to_json, to_json
from greenroom.effects._stores.sql.heads import NAMES_PER_QUERY, Heads, Memo
from greenroom.effects._stores.sql.memories import SqlShelves
from greenroom.effects._stores.sql.pending import Pending
from greenroom.effects._stores.sql.schema import check_format
from greenroom.effects._stores.writes import (
    Append,
    Heartbeat,
    Intend,
    Post,
    Submit,
    Subscribe,
    Write,
)
from greenroom.kernel import Checkpoint, Event, RequestApproval, RunResult

_BY_SESSION = ("checkpoints", "journal", "messages", "ledger")
_BY_TREE = ("runs", "approvals", "doubts", "feed", "inbox", "subscriptions")


def write_batch(
    db: Database, batch: Sequence[Write], memo: Memo
) -> tuple[list[Exception | None], Memo]:
    """Apply each write or give its refusal. One that cannot be stored fails the transaction."""
    try:
        tables = SqlTables(db, batch, memo)
        verdicts = [apply(tables, write) for write in batch]
        return verdicts, tables.finish()
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise unstorable(error) from error


def _sessions_in(batch: Sequence[Write]) -> Iterator[SessionKey]:
    for write in batch:
        if isinstance(write, (Append, Intend, Subscribe)):
            yield write.session
        elif isinstance(write, Submit):
            yield from (write.run.session, write.run.root)
        elif isinstance(write, Post):
            yield write.root
        if lease := getattr(write, "lease", None):
            yield lease.root


class SqlTables:
    """See `Tables`. What most writes need is read once for the whole batch."""

    def __init__(self, db: Database, batch: Sequence[Write], memo: Memo) -> None:
        self._db = db
        self._pending = pending = Pending(db)
        self.shelves = SqlShelves(pending)
        self.purses = SqlPurses(pending)
        [(clock, version)] = pending.query(f"SELECT number, ({db.format_query}) FROM clock")
        # In a rolling deploy, a later release may have migrated it since it was opened.
        check_format(version, "The store now")
        self._clock = int(clock)
        self._heads = Heads(pending, memo if memo.clock == self._clock else Memo())
        memo.clock = -1  # Its heads are about to change.
        self._heads.fetch(_sessions_in(batch))
        self._last_heartbeat: Heartbeat | None = None
        new_runs = [write.run.id for write in batch if isinstance(write, Submit)]
        self._absent_runs = set(new_runs)
        for start in range(0, len(new_runs), NAMES_PER_QUERY):
            ids = new_runs[start : start + NAMES_PER_QUERY]
            found = pending.query(f"SELECT id FROM runs WHERE id IN ({marks(ids)})", *ids)
            self._absent_runs -= {id for (id,) in found}

    def finish(self) -> Memo:
        """Run all that was held back."""
        self._heads.save()
        self.purses.save()
        self._pending.change("UPDATE clock SET number = ?", self.next_number())
        self._pending.flush()
        return self._heads.memo(self._clock)

    @cached_property
    def _now_ms(self) -> int:
        return self._db.now_ms()

    def _query_joined(self, sql: str, value: str) -> list[Row]:
        """A query that joins `sessions`, whose new rows must therefore be there."""
        self._heads.save()
        return self._pending.query(sql, value)

    def next_number(self) -> int:
        self._clock += 1
        return self._clock

    def session(self, key: SessionKey) -> SessionHead | None:
        heads = self._heads.get(key)
        return None if heads is None else heads[0]

    def tree(self, root: SessionKey) -> TreeHead | None:
        heads = self._heads.get(root)
        return None if heads is None else heads[1]

    def add_session(self, session: SessionHead, tree: TreeHead | None) -> None:
        self._heads.add(session, tree)

    def erase(self, tree: TreeHead) -> None:
        pending = self._pending
        self._heads.save()
        children = pending.query(
            "SELECT number FROM sessions WHERE tree = ? AND tree <> number", tree.number
        )
        members = [tree.number, *(number for (number,) in children)]
        for table, column in (*((t, "session") for t in _BY_SESSION), ("sessions", "number")):
            for number in members:
                pending.change(f"DELETE FROM {table} WHERE {column} = ?", number)
        for table, column in (*((t, "tree") for t in _BY_TREE), ("trees", "number")):
            pending.change(f"DELETE FROM {table} WHERE {column} = ?", tree.number)
        self._heads.forget_tree(tree.number)
        keys.forget_results(pending, tree.number)

    def owner(self, owner_id: str) -> Owner | None:
        query = "SELECT process, expires_ms FROM owners WHERE id = ?"
        for process, expires_ms in self._pending.query(query, owner_id):
            return Owner(id=owner_id, process=process, expired=expires_ms <= self._now_ms)
        return None

    def note_heartbeat(self, heartbeat: Heartbeat) -> None:
        if heartbeat != self._last_heartbeat:
            self._last_heartbeat = heartbeat
            self._pending.change(
                """INSERT INTO owners VALUES (?, ?, ?)
                ON CONFLICT (id) DO UPDATE SET expires_ms = excluded.expires_ms""",
                heartbeat.owner,
                heartbeat.process,
                self._now_ms + heartbeat.lease_ms,
            )

    def remove_owner(self, owner_id: str) -> Sequence[TreeHead]:
        self._last_heartbeat = None
        self._pending.change("DELETE FROM owners WHERE id = ?", owner_id)
        return self._heads.owned_by(owner_id)

    def run(self, run_id: str) -> StoredRun | None:
        if run_id in self._absent_runs:
            return None
        found = self._query_joined(f"{rows.RUNS} WHERE id = ?", run_id)
        return rows.run(*found[0]) if found else None

    def has_run_with_key(self, session: SessionHead, key: str) -> bool:
        query = "SELECT 1 FROM runs WHERE session = ? AND key = ?"
        return bool(self._pending.query(query, session.number, key))

    def add_run(self, number: int, session: SessionHead, run: RunRequest) -> None:
        self._absent_runs.discard(run.id)
        values = (number, run.id, *_place(session), session.number, run.key, to_json(run))
        statement = "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?)"
        self._pending.insert(statement, *values, run.budget)

    def end_run(self, run_id: str, result: RunResult) -> None:
        self._pending.change("UPDATE runs SET result = ? WHERE id = ?", to_json(result), run_id)

    def add_record(self, session: SessionHead, record: Record) -> None:
        text, messages = record_to_json(record)
        last = record.first + len(record.observations) - 1 if record.observations else None
        values = (session.number, record.step_seq, record.run_id, last, text)
        self._pending.insert("INSERT INTO journal VALUES (?, ?, ?, ?, ?)", *values)
        for position, message in messages.items():
            self._pending.insert(
                "INSERT INTO messages VALUES (?, ?, ?)", session.number, position, message
            )

    def set_checkpoint(self, session: SessionHead, checkpoint: Checkpoint) -> None:
        self._pending.insert(
            """INSERT INTO checkpoints VALUES (?, ?, ?) ON CONFLICT (session)
            DO UPDATE SET step_seq = excluded.step_seq, checkpoint = excluded.checkpoint""",
            session.number,
            checkpoint.step_seq,
            to_json(checkpoint),
        )

    def extend_ledger(self, session: SessionHead, entries: Sequence[LedgerEntry]) -> None:
        head = session.ledger_head or session.key.ledger_start
        for link in linked(entries, after=head, first_seq=session.ledger_length):
            values = (session.number, session.ledger_length, link.text, link.hash)
            self._pending.insert("INSERT INTO ledger VALUES (?, ?, ?, ?)", *values)
            session.ledger_length += 1
            session.ledger_head = link.hash

    def add_approval(
        self, number: int, session: SessionHead, run_id: str, request: RequestApproval
    ) -> None:
        approval_id = approval_id_of(run_id, request.id)
        values = (number, approval_id, *_place(session), run_id, to_json(request))
        self._pending.insert("INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?)", *values)

    def approval(self, approval_id: str) -> OpenApproval | None:
        found = self._query_joined(f"{rows.APPROVALS} WHERE approvals.id = ?", approval_id)
        return rows.approval(*found[0]) if found else None

    def remove_approval(self, approval_id: str) -> None:
        self._pending.change("DELETE FROM approvals WHERE id = ?", approval_id)

    def add_doubt(self, number: int, session: SessionHead, doubt: Doubt) -> None:
        values = (number, doubt.id, *_place(session), doubt.run_id, to_json(doubt))
        self._pending.insert("INSERT INTO doubts VALUES (?, ?, ?, ?, ?, ?)", *values)

    def take_doubt(self, doubt_id: str) -> OpenDoubt | None:
        found = self._query_joined(f"{rows.DOUBTS} WHERE doubts.id = ?", doubt_id)
        self._pending.change("DELETE FROM doubts WHERE id = ?", doubt_id)
        return rows.doubt(*found[0]) if found else None

    def add_notice(
        self,
        number: int,
        session: SessionHead,
        run_id: str,
        at_ms: int,
        subject: RequestApproval | Doubt | RunResult,
    ) -> None:
        kind = rows.NOTICE_KINDS[type(subject)]
        text = None if isinstance(subject, RunResult) else to_json(subject)
        values = (number, *_place(session), run_id, at_ms, kind, text)
        self._pending.insert("INSERT INTO feed VALUES (?, ?, ?, ?, ?, ?, ?)", *values)

    def letter_token(self, key: str) -> str | None:
        found = self._pending.query("SELECT token FROM inbox WHERE key = ?", key)
        return str(found[0][0]) if found else None

    def letters_waiting(self, tree: int) -> int:
        query = "SELECT count(*) FROM inbox WHERE tree = ? AND event IS NOT NULL"
        return int(self._pending.query(query, tree)[0][0])

    def add_letter(self, number: int, tree: TreeHead, letter: Letter, token: str) -> None:
        values = (
            number,
            letter.key,
            token,
            tree.number,
            letter.run_id,
            to_json(letter.event, Event),
        )
        self._pending.change("INSERT INTO inbox VALUES (?, ?, ?, ?, ?, ?)", *values)

    def consume_letter(self, tree: int, key: str) -> None:
        self._pending.change("UPDATE inbox SET event = NULL WHERE key = ? AND tree = ?", key, tree)

    def set_subscription(self, number: int, tree: TreeHead, topic: str, agent: str) -> None:
        values = (number, tree.root.tenant or "", topic, tree.number, agent)
        self._pending.change(
            """INSERT INTO subscriptions VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (tree, topic) DO UPDATE SET agent = excluded.agent""",
            *values,
        )

    def remove_subscription(self, tree: TreeHead, topic: str) -> None:
        statement = "DELETE FROM subscriptions WHERE tree = ? AND topic = ?"
        self._pending.change(statement, tree.number, topic)

    def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        self._pending.flush()
        return keys.find(self._db, key, now_ms)

    def begin_key(self, write: BeginKey, tree: int | None) -> None:
        keys.begin(self._pending, write, self.next_number(), tree)

    def end_key(self, write: EndKey) -> None:
        keys.end(self._pending, write)


def _place(session: SessionHead) -> tuple[str, int]:
    """The `tenant` and `tree` of a row that belongs to a session."""
    return session.key.tenant or "", session.root
