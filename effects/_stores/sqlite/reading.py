"""The queries behind each read. They run in the reader's thread, where text comes as bytes."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import (
    OpenApproval,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
    StoredSession,
)
from greenroom.effects._stores.sqlite.documents import record_from_json
from greenroom.effects._stores.sqlite.schema import select_session
from greenroom.kernel import ApprovalResult, Checkpoint, Event, Message, RequestApproval, RunResult
from greenroom.kernel._codec import decode

T = TypeVar("T")

_logger = logging.getLogger("greenroom.store")

_RUNS = """SELECT tenant, sessions.id, request, result
    FROM runs JOIN sessions ON sessions.number = session"""
_APPROVALS = """SELECT tenant, sessions.id, runs.request, approvals.request
    FROM approvals JOIN runs ON runs.number = run JOIN sessions ON sessions.number = session"""
_VISIBLE = "(:viewer IS NULL OR tenant = :viewer)"


def load(db: sqlite3.Connection, session: SessionKey) -> StoredSession:
    """A session, from its checkpoint on."""
    columns = "number, epoch, step_seq, observation_count, checkpoint_seq, checkpoint"
    row = select_session(db, columns, session).fetchone()
    if row is None:
        return StoredSession()
    number, epoch, step_seq, observation_count, checkpoint_seq, checkpoint_json = row
    tail = db.execute(
        """SELECT step_seq, run_id, record FROM journal
        WHERE session = ? AND step_seq > ? ORDER BY step_seq""",
        (number, checkpoint_seq),
    ).fetchall()
    runs = db.execute(
        "SELECT request FROM runs WHERE session = ? AND result IS NULL ORDER BY number", (number,)
    ).fetchall()
    with _decoding(session):
        if len(tail) != step_seq - checkpoint_seq:
            raise ValueError("a step is missing")
        checkpoint = None if checkpoint_json is None else decode(checkpoint_json, Checkpoint)
        covered = checkpoint.message_count if checkpoint else 0
        return StoredSession(
            checkpoint=checkpoint,
            messages=tuple(_messages(db, number, range(covered))),
            tail=tuple(_record(db, number, *step) for step in tail),
            observation_count=observation_count,
            epoch=epoch,
            runs=tuple(decode(request, RunRequest) for (request,) in runs),
        )


def is_idle_at(db: sqlite3.Connection, session: SessionKey, step_seq: int) -> bool:
    """Whether a session stands at this step with no run to do."""
    row = select_session(db, "number, step_seq", session).fetchone()
    if row is None or row[1] != step_seq:
        return False
    unfinished = db.execute("SELECT 1 FROM runs WHERE session = ? AND result IS NULL", row[:1])
    return unfinished.fetchone() is None


def decisions(db: sqlite3.Connection, session: SessionKey) -> list[ApprovalResult]:
    """What waits in a session's inbox."""
    row = select_session(db, "number", session).fetchone()
    if row is None:
        return []
    query = "SELECT event FROM inbox WHERE session = ? AND consumed_seq IS NULL ORDER BY number"
    events = db.execute(query, row).fetchall()
    with _decoding(session):
        return [_decision(event) for (event,) in events]


def stored_intents(
    db: sqlite3.Connection, session: SessionKey, intent_ids: Sequence[str]
) -> list[str]:
    """Those of `intent_ids` that are stored."""
    row = select_session(db, "number", session).fetchone()
    if row is None:
        return []
    query = "SELECT 1 FROM intents WHERE session = ? AND id = ?"
    return [each for each in intent_ids if db.execute(query, (*row, each)).fetchone()]


def sessions(db: sqlite3.Connection) -> list[SessionKey]:
    """Every session, oldest first."""
    return [
        _session_key(*row) for row in db.execute("SELECT tenant, id FROM sessions ORDER BY number")
    ]


def history(db: sqlite3.Connection, session: SessionKey) -> list[Message]:
    """A session's messages, up to its open turn."""
    row = select_session(db, "number, message_count", session).fetchone()
    if row is None:
        return []
    number, message_count = row
    with _decoding(session):
        return _messages(db, number, range(message_count))


def records(db: sqlite3.Connection, run_id: str, *, after: int, limit: int) -> list[Record]:
    """A page of the records in which a run observed something."""
    rows = db.execute(
        """SELECT tenant, id, session, journal.step_seq, run_id, record
        FROM journal JOIN sessions ON number = session
        WHERE run_id = ? AND last_observation > ? ORDER BY last_observation LIMIT ?""",
        (run_id, after, limit),
    ).fetchall()
    page = []
    for tenant, session_id, *step in rows:
        with _decoding(_session_key(tenant, session_id)):
            page.append(_record(db, *step))
    return page


def run(db: sqlite3.Connection, run_id: str) -> StoredRun | None:
    """The run with this id."""
    row = db.execute(f"{_RUNS} WHERE runs.id = ?", (run_id,)).fetchone()
    return None if row is None else _run(*row)


def run_by_key(db: sqlite3.Connection, session: SessionKey, key: str) -> StoredRun | None:
    """The session's run with this key."""
    row = select_session(db, "number", session).fetchone()
    if row is not None:
        row = db.execute(f"{_RUNS} WHERE session = ? AND key = ?", (*row, key)).fetchone()
    return None if row is None else _run(*row)


def unfinished_runs(db: sqlite3.Connection, viewer: str | None) -> list[RunRequest]:
    """The roots that have not ended, without any that are damaged."""
    rows = db.execute(
        f"{_RUNS} WHERE result IS NULL AND parent_id IS NULL AND {_VISIBLE} ORDER BY runs.number",
        {"viewer": viewer},
    ).fetchall()
    return [stored.request for stored in _readable(rows, _run)]


def approval(db: sqlite3.Connection, approval_id: str) -> OpenApproval | None:
    """The open request with this id."""
    row = db.execute(f"{_APPROVALS} WHERE approvals.id = ?", (approval_id,)).fetchone()
    return None if row is None else _approval(*row)


def approvals(db: sqlite3.Connection, viewer: str | None) -> list[OpenApproval]:
    """The open requests, without any that are damaged."""
    rows = db.execute(
        f"{_APPROVALS} WHERE {_VISIBLE} ORDER BY approvals.number", {"viewer": viewer}
    ).fetchall()
    return list(_readable(rows, _approval))


def _messages(db: sqlite3.Connection, session: int, positions: range) -> list[Message]:
    rows = db.execute(
        """SELECT message FROM messages
        WHERE session = ? AND position >= ? AND position < ? ORDER BY position""",
        (session, positions.start, positions.stop),
    ).fetchall()
    if len(rows) != len(positions):
        raise ValueError("a message is missing")
    return [decode(message, Message) for (message,) in rows]


def _record(
    db: sqlite3.Connection, session: int, step_seq: int, run_id: bytes, data: bytes
) -> Record:
    def message_at(position: int) -> Message:
        return _messages(db, session, range(position, position + 1))[0]

    return record_from_json(data, step_seq=step_seq, run_id=run_id.decode(), message_at=message_at)


def _decision(data: bytes) -> ApprovalResult:
    any_event: Any = Event
    event = decode(data, any_event)
    if not isinstance(event, ApprovalResult):
        raise ValueError("an input is not a decision")
    return event


def _run(tenant: bytes | None, id: bytes, request: bytes, result: bytes | None) -> StoredRun:
    with _decoding(_session_key(tenant, id)):
        ending = None if result is None else decode(result, RunResult)
        return StoredRun(decode(request, RunRequest), ending)


def _approval(tenant: bytes | None, id: bytes, run: bytes, request: bytes) -> OpenApproval:
    with _decoding(_session_key(tenant, id)):
        return OpenApproval(decode(run, RunRequest), decode(request, RequestApproval))


def _session_key(tenant: bytes | None, id: bytes) -> SessionKey:
    name = None if tenant is None else tenant.decode(errors="replace")
    return SessionKey(name, id.decode(errors="replace"))


@contextmanager
def _decoding(session: SessionKey) -> Iterator[None]:
    """Blame `session` for whatever its rows do to the decoder, so that the others go on."""
    try:
        yield
    except sqlite3.Error:
        raise
    except Exception as error:
        raise StoreError(
            f"Session {str(session)!r} has a damaged record ({error}). Restore the store from a "
            "backup, or go on in a new session; the others are not affected."
        ) from error


def _readable(rows: Iterable[Any], build: Callable[..., T]) -> Iterator[T]:
    for row in rows:
        try:
            yield build(*row)
        except StoreError as error:
            _logger.error("Left out of a listing: %s", error)
