"""The stored format. Files outlive releases: any change here needs a new version."""

import sqlite3

from greenroom.effects._stores.records import SessionKey

APPLICATION_ID = int.from_bytes(b"GrRm")
FORMAT_VERSION = 1

# Other tables refer to a session or a run by its `number`, which also gives their order.
_STATEMENTS = (
    """CREATE TABLE sessions (
        number INTEGER PRIMARY KEY,
        tenant TEXT,
        id TEXT NOT NULL,
        epoch INTEGER NOT NULL DEFAULT 0,
        owner TEXT,
        step_seq INTEGER NOT NULL DEFAULT 0,
        observation_count INTEGER NOT NULL DEFAULT 0,
        message_count INTEGER NOT NULL DEFAULT 0,
        checkpoint_seq INTEGER NOT NULL DEFAULT 0,
        checkpoint TEXT,
        ledger_length INTEGER NOT NULL DEFAULT 0,
        ledger_head TEXT
    )""",
    # NULLs never collide in a unique index, so the operator is indexed as 0, which no text equals.
    "CREATE UNIQUE INDEX sessions_by_key ON sessions (id, ifnull(tenant, 0))",
    """CREATE TABLE journal (
        session INTEGER NOT NULL,
        step_seq INTEGER NOT NULL,
        run_id TEXT NOT NULL,
        last_observation INTEGER,
        record TEXT NOT NULL,
        PRIMARY KEY (session, step_seq)
    )""",
    """CREATE INDEX journal_by_run ON journal (run_id, last_observation)
        WHERE last_observation IS NOT NULL""",
    """CREATE TABLE messages (
        session INTEGER NOT NULL,
        position INTEGER NOT NULL,
        message TEXT NOT NULL,
        PRIMARY KEY (session, position)
    )""",
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        session INTEGER NOT NULL,
        parent_id TEXT,
        key TEXT,
        request TEXT NOT NULL,
        result TEXT
    )""",
    "CREATE UNIQUE INDEX runs_by_key ON runs (session, key) WHERE key IS NOT NULL",
    "CREATE INDEX unfinished_runs ON runs (session) WHERE result IS NULL",
    "CREATE INDEX unfinished_roots ON runs (number) WHERE result IS NULL AND parent_id IS NULL",
    """CREATE TABLE approvals (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        run INTEGER NOT NULL,
        request TEXT NOT NULL
    )""",
    # A consumed row stays, so that the write which added it can still be repeated.
    """CREATE TABLE inbox (
        number INTEGER PRIMARY KEY,
        session INTEGER NOT NULL,
        key TEXT NOT NULL UNIQUE,
        token TEXT NOT NULL,
        event TEXT NOT NULL,
        consumed_seq INTEGER
    )""",
    "CREATE INDEX unread_inputs ON inbox (session) WHERE consumed_seq IS NULL",
    """CREATE TABLE intents (
        session INTEGER NOT NULL,
        id TEXT NOT NULL,
        epoch INTEGER NOT NULL,
        owner TEXT NOT NULL,
        PRIMARY KEY (session, id)
    ) WITHOUT ROWID""",
    """CREATE TABLE ledger (
        session INTEGER NOT NULL,
        position INTEGER NOT NULL,
        entry TEXT NOT NULL,
        hash TEXT NOT NULL,
        PRIMARY KEY (session, position)
    ) WITHOUT ROWID""",
    # Only a completed key has `expires_ms`.
    """CREATE TABLE idempotency (
        number INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        tenant TEXT,
        token TEXT NOT NULL UNIQUE,
        claim TEXT NOT NULL,
        expires_ms INTEGER
    )""",
    "CREATE INDEX keys_by_expiry ON idempotency (expires_ms)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def create_tables(db: sqlite3.Connection) -> None:
    """Make a blank database a store, within the caller's transaction."""
    for statement in _STATEMENTS:
        db.execute(statement)


def select_session(db: sqlite3.Connection, columns: str, session: SessionKey) -> sqlite3.Cursor:
    """The `columns` of a session's row, if it has one."""
    return db.execute(
        f"SELECT {columns} FROM sessions WHERE id = ? AND ifnull(tenant, 0) = ifnull(?, 0)",
        (session.id, session.tenant),
    )
