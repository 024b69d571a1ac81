"""The shared statements, in PostgreSQL's dialect."""

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache

import psycopg

from greenroom.effects._stores.sql.database import Row

# `text` cannot hold NUL, which an id or a key may have. JSON has neither of these characters.
_ESCAPE = "\x01"


class PostgresDatabase:
    """See `Database`."""

    format_query = "SELECT version FROM greenroom_format"
    # The sum keeps the planner from walking every tenant's rows in the order of the primary key.
    latest_with_token = "words @@ ?::tsquery ORDER BY rowid + 0 DESC"

    def __init__(self, db: psycopg.Connection[Row]) -> None:
        self._db = db
        self._cursor = psycopg.RawCursor(db)

    def query(self, sql: str, parameters: Row = ()) -> list[Row]:
        found = self._cursor.execute(_numbered(sql), _outgoing(parameters)).fetchall()
        return [_incoming(row) for row in found]

    def execute(self, statements: Sequence[tuple[str, Sequence[Row]]]) -> None:
        with self._db.pipeline():
            for sql, rows in statements:
                self._cursor.executemany(_numbered(sql), map(_outgoing, rows))

    def now_ms(self) -> int:
        return int(self.query("SELECT extract(epoch FROM clock_timestamp()) * 1000")[0][0])


@lru_cache(maxsize=256)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


def _outgoing(row: Row) -> Row:
    """All as text, for the server to give types to: so a statement is prepared only once."""
    return [
        None
        if value is None
        else str(value).replace(_ESCAPE, _ESCAPE + "1").replace("\x00", _ESCAPE + "0")
        for value in row
    ]


def _incoming(row: Row) -> Row:
    return [
        value.replace(_ESCAPE + "0", "\x00").replace(_ESCAPE + "1", _ESCAPE)
        if type(value) is str and _ESCAPE in value
        else value
        for value in row
    ]
