"""The queries that read one session. They run in the reader's thread."""

from collections.abc import Sequence

from greenroom.effects._ledger.links import Link
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.records import (
    Inbox,
    Letter,
    Record,
    RunRequest,
    SessionKey,
    StoredSession,
    Tree,
)
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.sql import rows
from greenroom.effects._stores.sql.database import Database, Row
from greenroom.effects._stores.sql.documents import positions_in, record_from_json
from greenroom.kernel import Checkpoint, Event, Message, from_json
from greenroom.kernel._values.messages import clean_text

_STEPS = "SELECT step_seq, run_id, record FROM journal"
_POSITIONS = 2**63
_SPAN = """SELECT position, message FROM messages
    WHERE session = ? AND position >= ? AND position < ?"""
_SPANS_PER_QUERY = 100


def _heads(db: Database, session: SessionKey) -> tuple[SessionHead, TreeHead | None] | None:
    found = db.query(f"{rows.HEADS} WHERE name = ?", [rows.name_of(session)])
    return rows.heads(*found[0]) if found else None


def load(db: Database, session: SessionKey) -> StoredSession:
    """A session, from its checkpoint on."""
    if (heads := _heads(db, session)) is None:
        return StoredSession(inbox=Inbox(tree=Tree(root=session)))
    head, name = heads[0], rows.name_of(session)
    saved = db.query("SELECT checkpoint FROM checkpoints WHERE session = ?", [head.number])
    with rows.decoding(name):
        checkpoint = from_json(saved[0][0], Checkpoint) if saved else None
        after, spans = (checkpoint.step_seq, checkpoint.spans) if checkpoint else (0, ())
        if checkpoint and checkpoint.message_count < 0:
            raise ValueError("its import has not finished")
    query = f"{_STEPS} WHERE session = ? AND step_seq > ? ORDER BY step_seq"
    tail = _records(db, name, head.number, db.query(query, [head.number, after]))
    with rows.decoding(name):
        if len(tail) != head.step_seq - after:
            raise ValueError("a step is missing")
    return StoredSession(
        inbox=_inbox(db, *heads),
        checkpoint=checkpoint,
        messages=tuple(_messages(db, head, spans)),
        tail=tuple(tail),
        observation_count=head.observation_count,
        intents=frozenset(head.intents),
    )


def inbox(db: Database, root: SessionKey) -> Inbox:
    """What a tree has yet to do."""
    heads = _heads(db, root)
    return Inbox(tree=Tree(root=root)) if heads is None else _inbox(db, *heads)


def _inbox(db: Database, session: SessionHead, tree: TreeHead | None) -> Inbox:
    runs, letters = [], []
    if tree is None or tree.queue:
        query = "SELECT request FROM runs WHERE session = ? AND result IS NULL ORDER BY number"
        runs = db.query(query, [session.number])
    if tree is not None:
        query = "SELECT key, run_id, event FROM inbox WHERE tree = ? AND event IS NOT NULL"
        letters = db.query(f"{query} ORDER BY number", [tree.number])
    with rows.decoding(rows.name_of(session.key)):
        return Inbox(
            tree=Tree(root=session.key) if tree is None else tree.snapshot(),
            runs=tuple(from_json(request, RunRequest) for (request,) in runs),
            letters=tuple(
                Letter(key=key, run_id=run_id, event=from_json(event, Event))
                for key, run_id, event in letters
            ),
        )


def history(db: Database, session: SessionKey, *, after: int, limit: int) -> list[Message]:
    """A page of a session's messages, up to its open turn."""
    if (heads := _heads(db, session)) is None:
        return []
    return _messages(db, heads[0], [range(heads[0].message_count)[after:][:limit]])


def message(db: Database, session: SessionKey, position: int) -> Message | None:
    """One message of a session."""
    if not 0 <= position < _POSITIONS:
        return None
    name = rows.name_of(session)
    found = db.query(
        """SELECT message FROM messages
        WHERE session = (SELECT number FROM sessions WHERE name = ?) AND position = ?""",
        [name, position],
    )
    with rows.decoding(name):
        return from_json(found[0][0], Message) if found else None


def journal(db: Database, session: SessionKey, *, after: int, limit: int) -> list[Record]:
    """A page of a session's records."""
    if (heads := _heads(db, session)) is None:
        return []
    number = heads[0].number
    query = f"{_STEPS} WHERE session = ? AND step_seq > ? ORDER BY step_seq LIMIT ?"
    return _records(db, rows.name_of(session), number, db.query(query, [number, after, limit]))


def records(db: Database, run_id: str, *, after: int, limit: int) -> list[Record]:
    """A page of the records in which a run observed something."""
    found = db.query(
        """SELECT name, session, journal.step_seq, run_id, record
        FROM journal JOIN sessions ON number = session
        WHERE run_id = ? AND last_observation > ? ORDER BY last_observation LIMIT ?""",
        [run_id, after, limit],
    )
    return _records(db, found[0][0], found[0][1], [row[2:] for row in found]) if found else []


def chain(db: Database, session: SessionKey) -> StoredChain:
    """The chain as it stands, however damaged."""
    start = session.ledger_start
    if (heads := _heads(db, session)) is None:
        return StoredChain(start=start, head=start)
    head = heads[0]
    found = db.query(
        "SELECT entry, hash FROM ledger WHERE session = ? ORDER BY position", [head.number]
    )
    links = tuple(Link(clean_text(str(entry)), str(hash)) for entry, hash in found)
    return StoredChain(
        start=start, links=links, length=head.ledger_length, head=head.ledger_head or start
    )


def _message_rows(db: Database, session: int, spans: Sequence[range]) -> list[Row]:
    """Each span is a search of the index, so what lies between them costs nothing."""
    found: list[Row] = []
    for start in range(0, len(spans), _SPANS_PER_QUERY):
        some = spans[start : start + _SPANS_PER_QUERY]
        bounds = [value for span in some for value in (session, span.start, span.stop)]
        found += db.query(" UNION ALL ".join([_SPAN] * len(some)), bounds)
    return sorted(found, key=lambda row: row[0])


def _messages(db: Database, session: SessionHead, spans: Sequence[range]) -> list[Message]:
    found = _message_rows(db, session.number, spans)
    with rows.decoding(rows.name_of(session.key)):
        if len(found) != sum(map(len, spans)):
            raise ValueError("a message is missing")
        return [from_json(message, Message) for _, message in found]


def _records(db: Database, name: str, session: int, steps: Sequence[Row]) -> list[Record]:
    with rows.decoding(name):
        positions = [position for _, _, data in steps for position in positions_in(data)]
    wanted = range(min(positions, default=0), max(positions, default=-1) + 1)
    texts = {row[0]: row[1] for row in _message_rows(db, session, [wanted])} if wanted else {}

    def message_at(position: int) -> Message:
        if position not in texts:
            raise ValueError("a message is missing")
        return from_json(texts[position], Message)

    with rows.decoding(name):
        return [
            record_from_json(data, step_seq=step_seq, run_id=run_id, message_at=message_at)
            for step_seq, run_id, data in steps
        ]
