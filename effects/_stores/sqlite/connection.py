"""A connection that tasks share and that never blocks their loop."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, Literal, ParamSpec, TypeVar

import trio

from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.sql.database import Database, Row, unstorable
from greenroom.effects._stores.sqlite.failures import store_error

P = ParamSpec("P")
T = TypeVar("T")

Begin = Literal["BEGIN", "BEGIN IMMEDIATE"]

_CLOSE_SECONDS = 30


@contextmanager
def transaction(db: sqlite3.Connection, begin: Begin) -> Iterator[None]:
    """Commit the block. If it or the commit fails, leave no transaction open."""
    db.execute(begin)
    try:
        yield
        db.commit()
    finally:
        db.rollback()


class _Database:
    format_query = "SELECT user_version FROM pragma_user_version"
    latest_with_token = "memory_words MATCH ? ORDER BY rowid DESC"

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def query(self, sql: str, parameters: Row = ()) -> list[Row]:
        return self._db.execute(sql, parameters).fetchall()

    def execute(self, statements: Sequence[tuple[str, Sequence[Row]]]) -> None:
        for sql, rows in statements:
            self._db.executemany(sql, rows)

    def now_ms(self) -> int:
        return round(time.time() * 1000)


class Connection:
    """Runs one transaction at a time, each in a single hop to a thread.

    A thread is never abandoned. A task that is cancelled in its transaction keeps the limiter
    until the thread returns, so two threads are never on the connection at once.
    """

    def __init__(self, db: sqlite3.Connection, path: Path, *, begin: Begin) -> None:
        self._db = db
        self._path = path
        self._begin = begin
        self._one_thread = trio.CapacityLimiter(1)
        self._closed = False

    async def run(
        self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Call `work` in a transaction. Raises `StoreError`."""

        def transact() -> T:
            if self._closed:
                raise StoreError(f"The store {self._path} is closed. Open it again to use it.")
            try:
                with transaction(self._db, self._begin):
                    return work(_Database(self._db), *args, **kw)
            except sqlite3.Error as error:
                raise store_error(error, self._path) from error
            except (UnicodeEncodeError, OverflowError) as error:
                raise unstorable(error) from error

        return await trio.to_thread.run_sync(transact, limiter=self._one_thread)

    async def aclose(self) -> None:
        """Let the running transaction end, fail those that wait, and close even if cancelled."""
        self._closed = True
        with trio.move_on_after(_CLOSE_SECONDS, shield=True):
            await trio.to_thread.run_sync(self._db.close, limiter=self._one_thread)
