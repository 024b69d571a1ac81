"""The statements behind each write. They run in the writer's thread, in its transaction."""

import sqlite3
from collections.abc import Sequence
from typing import assert_never

from attrs import frozen

from greenroom.effects._errors import GreenroomError
from greenroom.effects._idempotency.records import BeginKey, EndKey
from greenroom.effects._stores.errors import ApprovalClosed, DuplicateKey, LeaseLost
from greenroom.effects._stores.records import Lease, Record, RunRequest, SessionKey, derived_id
from greenroom.effects._stores.sqlite import keys, ledger
from greenroom.effects._stores.sqlite.documents import record_to_json, to_json
from greenroom.effects._stores.sqlite.failures import unstorable
from greenroom.effects._stores.sqlite.schema import select_session
from greenroom.effects._stores.store import may_write
from greenroom.effects._stores.writes import Append, Decide, Intend, Submit, Withdraw, Write
from greenroom.kernel import (
    ApprovalSettled,
    Event,
    MessageAdded,
    RunFinished,
    RunResult,
    ToolGated,
)


@frozen
class _Head:
    """A session's row, as far as a write depends on it."""

    number: int
    lease: Lease | None = None
    step_seq: int = 0


def write_batch(db: sqlite3.Connection, batch: Sequence[Write]) -> list[Exception | None]:
    """Apply each write whole or not at all, and give its refusal or None."""
    verdicts = []
    for write in batch:
        db.execute("SAVEPOINT one_write")
        refusal = _attempt(db, write)
        if refusal is not None:
            db.execute("ROLLBACK TO one_write")
        db.execute("RELEASE one_write")
        verdicts.append(refusal)
    return verdicts


def _attempt(db: sqlite3.Connection, write: Write) -> Exception | None:
    try:
        _apply(db, write)
    except GreenroomError as refusal:
        return refusal
    except sqlite3.OperationalError:
        raise  # The trouble is the file's, not this write's.
    except Exception as error:
        if not db.in_transaction or type(error) is sqlite3.DatabaseError:
            raise
        return unstorable(error)
    return None


def _apply(db: sqlite3.Connection, write: Write) -> None:
    match write:
        case Append():
            _append(db, write)
        case Intend():
            _intend(db, write)
        case Submit():
            _submit(db, write.run)
        case Decide():
            _decide(db, write)
        case Withdraw():
            _end_run(db, write.run_id, write.result)
        case BeginKey():
            keys.begin(db, write)
        case EndKey():
            keys.end(db, write)
        case _:
            assert_never(write)


def _find_or_add(db: sqlite3.Connection, session: SessionKey) -> _Head:
    row = select_session(db, "number, epoch, owner, step_seq", session).fetchone()
    if row is None:
        added = db.execute(
            "INSERT INTO sessions (tenant, id) VALUES (?, ?)", (session.tenant, session.id)
        )
        assert added.lastrowid is not None
        return _Head(added.lastrowid)
    number, epoch, owner, step_seq = row
    return _Head(number, None if owner is None else Lease(epoch, owner), step_seq)


def _append(db: sqlite3.Connection, append: Append) -> None:
    head, lease = _find_or_add(db, append.session), append.lease
    if head.step_seq > append.after_seq and head.lease == lease:
        return
    if head.step_seq != append.after_seq or not may_write(lease, head.lease):
        raise LeaseLost(append.session)
    for record in append.records:
        _add_record(db, head.number, record)
        _index_observations(db, head.number, record)
    if append.entries:
        ledger.extend(db, head.number, append.session, append.entries)
    for end in append.key_ends:
        keys.end(db, end)
    step_seq = append.records[-1].step_seq if append.records else head.step_seq
    observed = sum(len(record.observations) for record in append.records)
    db.execute(
        """UPDATE sessions SET epoch = ?, owner = ?, step_seq = ?, message_count = ?,
        observation_count = observation_count + ? WHERE number = ?""",
        (lease.epoch, lease.owner, step_seq, append.message_count, observed, head.number),
    )
    if append.checkpoint is not None:
        db.execute(
            "UPDATE sessions SET checkpoint_seq = step_seq, checkpoint = ? WHERE number = ?",
            (to_json(append.checkpoint), head.number),
        )


def _add_record(db: sqlite3.Connection, session: int, record: Record) -> None:
    last = record.first + len(record.observations) - 1 if record.observations else None
    db.execute(
        """INSERT INTO journal (session, step_seq, run_id, last_observation, record)
        VALUES (?, ?, ?, ?, ?)""",
        (session, record.step_seq, record.run_id, last, record_to_json(record)),
    )


def _index_observations(db: sqlite3.Connection, session: int, record: Record) -> None:
    for observation in record.observations:
        match observation:
            case MessageAdded(position=position, message=message):
                db.execute(
                    "INSERT INTO messages (session, position, message) VALUES (?, ?, ?)",
                    (session, position, to_json(message)),
                )
            case ToolGated(request=request):
                approval_id = derived_id("approval", record.run_id, request.id)
                db.execute(
                    """INSERT INTO approvals (id, run, request)
                    VALUES (?, (SELECT number FROM runs WHERE id = ?), ?)""",
                    (approval_id, record.run_id, to_json(request)),
                )
            case ApprovalSettled(effect_id=effect_id):
                approval_id = derived_id("approval", record.run_id, effect_id)
                db.execute("DELETE FROM approvals WHERE id = ?", (approval_id,))
                db.execute(
                    "UPDATE inbox SET consumed_seq = ? WHERE key = ?",
                    (record.step_seq, approval_id),
                )
            case RunFinished(result=result):
                _end_run(db, record.run_id, result)


def _intend(db: sqlite3.Connection, intent: Intend) -> None:
    head, lease = _find_or_add(db, intent.session), intent.lease
    if not may_write(lease, head.lease):
        raise LeaseLost(intent.session)
    if head.lease != lease and head.step_seq != intent.after_seq:
        raise LeaseLost(intent.session)
    query = "SELECT epoch, owner FROM intents WHERE session = ? AND id = ?"
    if earlier := db.execute(query, (head.number, intent.intent_id)).fetchone():
        if Lease(*earlier) != lease:
            raise LeaseLost(intent.session)
        return
    if intent.claim is not None:
        keys.begin(db, intent.claim)
    db.execute(
        "INSERT INTO intents (session, id, epoch, owner) VALUES (?, ?, ?, ?)",
        (head.number, intent.intent_id, lease.epoch, lease.owner),
    )
    ledger.extend(db, head.number, intent.session, [intent.entry])
    if head.lease != lease:
        db.execute(
            "UPDATE sessions SET epoch = ?, owner = ? WHERE number = ?",
            (lease.epoch, lease.owner, head.number),
        )


def _submit(db: sqlite3.Connection, run: RunRequest) -> None:
    if db.execute("SELECT 1 FROM runs WHERE id = ?", (run.id,)).fetchone():
        return
    added = db.execute(
        """INSERT INTO runs (id, session, parent_id, key, request) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (session, key) WHERE key IS NOT NULL DO NOTHING""",
        (run.id, _find_or_add(db, run.session).number, run.parent_id, run.key, to_json(run)),
    )
    if not added.rowcount:
        raise DuplicateKey(run.key)


def _decide(db: sqlite3.Connection, decision: Decide) -> None:
    approval_id, token = decision.approval_id, decision.token
    earlier = db.execute("SELECT token FROM inbox WHERE key = ?", (approval_id,)).fetchone()
    if earlier == (token,):
        return
    added = db.execute(
        """INSERT INTO inbox (session, key, token, event) SELECT session, approvals.id, ?, ?
        FROM approvals JOIN runs ON runs.number = run WHERE approvals.id = ?""",
        (token, to_json(decision.answer, Event), approval_id),
    )
    if not added.rowcount:
        raise ApprovalClosed(approval_id)
    db.execute("DELETE FROM approvals WHERE id = ?", (approval_id,))


def _end_run(db: sqlite3.Connection, run_id: str, result: RunResult) -> None:
    db.execute(
        "UPDATE runs SET result = ? WHERE id = ? AND result IS NULL", (to_json(result), run_id)
    )
