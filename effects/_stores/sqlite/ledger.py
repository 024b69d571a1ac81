"""Each session's hash chain. Its length and head are in the session's row, to show a lost tail."""

import sqlite3
from collections.abc import Sequence

from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._ledger.links import Link, linked
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.records import SessionKey
from greenroom.effects._stores.sqlite.schema import select_session


def extend(
    db: sqlite3.Connection, number: int, session: SessionKey, entries: Sequence[LedgerEntry]
) -> None:
    """Link entries to the end of the chain of the session with this `number`."""
    query = "SELECT ledger_length, ledger_head FROM sessions WHERE number = ?"
    length, head = db.execute(query, (number,)).fetchone()
    for link in linked(entries, after=head or session.ledger_start, first_seq=length):
        db.execute(
            "INSERT INTO ledger (session, position, entry, hash) VALUES (?, ?, ?, ?)",
            (number, length, link.text, link.hash),
        )
        length, head = length + 1, link.hash
    db.execute(
        "UPDATE sessions SET ledger_length = ?, ledger_head = ? WHERE number = ?",
        (length, head, number),
    )


def chain(db: sqlite3.Connection, session: SessionKey) -> StoredChain:
    """The chain as it stands, however damaged."""
    start = session.ledger_start
    columns = "number, CAST(ledger_length AS INTEGER), CAST(ledger_head AS TEXT)"
    row = select_session(db, columns, session).fetchone()
    if row is None:
        return StoredChain(start=start, head=start)
    number, length, head = row
    rows = db.execute(
        """SELECT CAST(entry AS TEXT), CAST(hash AS TEXT) FROM ledger
        WHERE session = ? ORDER BY position""",
        (number,),
    )
    links = tuple(Link(_text(entry), _text(hash)) for entry, hash in rows)
    return StoredChain(start=start, links=links, length=length, head=_text(head) if head else start)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
