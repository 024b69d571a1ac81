"""Opening a file: refuse what is not ours, and set up what is new.

Nothing here waits for a lock. An attempt that meets one fails, and the next starts from the top,
which is what makes it safe for several processes to open a new file at once.
"""

import os
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import trio

from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.sql.schema import FORMAT_VERSION, FTS5, check_format, statements
from greenroom.effects._stores.sqlite.connection import Connection, transaction
from greenroom.effects._stores.sqlite.failures import store_error

APPLICATION_ID = int.from_bytes(b"GrRm")

# A thread that waits for a lock cannot be cancelled, so it soon gives up and its caller retries.
_BUSY_WAIT_MS = 250
_PAUSES = tuple(min(0.002 * 2**attempt, 0.25) for attempt in range(46))  # About ten seconds.


async def open_connections(location: str) -> tuple[Connection, Connection]:
    """A writer and a reader for the store at `location`. Raises `StoreError`."""
    path = await trio.to_thread.run_sync(_locate, location)
    for pause in _PAUSES:
        try:
            return await trio.to_thread.run_sync(_open, path)
        except StoreUnavailable:
            await trio.sleep(pause)
    return await trio.to_thread.run_sync(_open, path)


def _locate(location: str) -> Path:
    try:
        path = Path(os.path.realpath(os.path.expanduser(location)))
        if not path.parent.is_dir():
            raise StoreError(
                f"There is no folder {path.parent} for the store. Create it, or choose another."
            )
        if path.is_dir():
            raise StoreError(f"The store {path} is a folder. Name a file, such as {path}/desk.db.")
        # SQLite would take a file of one byte to be empty, and overwrite it.
        if path.exists() and (not path.is_file() or path.stat().st_size == 1):
            raise _not_ours(path, "is not a database")
    except (OSError, ValueError) as error:
        raise StoreError(f"The store's path cannot be used: {error}. Choose another.") from error
    return path


def _open(path: Path) -> tuple[Connection, Connection]:
    try:
        _check_before_recovery(path)
        with ExitStack() as on_failure:
            writer = on_failure.enter_context(closing(_connect(path, "mode=rwc")))
            _prepare(writer, path)
            reader = on_failure.enter_context(closing(_connect(path, "mode=rw")))
            reader.execute("PRAGMA query_only = ON")
            for db in (writer, reader):
                # Damaged text then fails as one record is decoded, not as all rows are fetched.
                db.text_factory = lambda data: data.decode(errors="surrogateescape")
                db.execute(f"PRAGMA busy_timeout = {_BUSY_WAIT_MS}")
            on_failure.pop_all()
    except sqlite3.Error as error:
        raise store_error(error, path) from error
    return (
        Connection(writer, path, begin="BEGIN IMMEDIATE"),
        Connection(reader, path, begin="BEGIN"),
    )


def _connect(path: Path, options: str) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)


def _check_before_recovery(path: Path) -> None:
    """A connection that may write folds a leftover log into the file, whoever's it is."""
    logs = (f"{path}-wal", f"{path}-journal")
    if not (os.path.exists(path) and any(map(os.path.exists, logs))):
        return
    try:
        with closing(_connect(path, "mode=ro")) as db:
            _needs_tables(db, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
            raise
        with closing(_connect(path, "immutable=1")) as db:
            _needs_tables(db, path)


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    is_new = _needs_tables(db, path)
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA fullfsync = ON")  # On macOS a plain sync stops at the drive's cache.
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute("PRAGMA secure_delete = ON")  # So that an erased session is gone from the file.
    if db.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
        raise StoreError(f"The store {path} cannot have a write-ahead log. Use a local disk.")
    if is_new:
        with transaction(db, "BEGIN IMMEDIATE"):
            if _needs_tables(db, path):  # Another process may have come first.
                _create_tables(db)


def _create_tables(db: sqlite3.Connection) -> None:
    for statement in statements(integer="INTEGER", full_text=FTS5, clustered="WITHOUT ROWID"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _needs_tables(db: sqlite3.Connection, path: Path) -> bool:
    """Whether the database is blank. Raises `StoreError` unless it is that or a store we read."""
    application_id, version, objects = db.execute(
        """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
        FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if application_id == version == objects == 0:
        return True
    if application_id != APPLICATION_ID:
        raise _not_ours(path, "is another program's database")
    check_format(version, f"The store {path}")
    return False


def _not_ours(path: Path, what: str) -> StoreError:
    return StoreError(f"The file {path} {what}. It was left as it is; choose another path.")
