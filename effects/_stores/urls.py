"""From a `store=` argument to an open store."""

import re

import trio

from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.memory.store import MemoryStore
from greenroom.effects._stores.store import Store

_SQLITE = "sqlite:///"
_POSTGRES = ("postgresql://", "postgres://")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]{0,31})://")
_FIX = (
    "Use 'sqlite:///desk.db' for a relative path or 'sqlite:////var/lib/desk.db' for an "
    "absolute one, or 'postgresql://user@host/database', or leave the store out to keep sessions "
    "in memory."
)


async def open_store(url: str | None) -> Store:
    """The store at `url`, created if it is new; None is memory. Raises `StoreError`.

    What follows `sqlite:///` is a path as it is written, apart from a leading `~`, so
    `f"sqlite:///{path}"` is right for any path.
    """
    if url is None:
        await trio.lowlevel.checkpoint()
        return MemoryStore()
    flaw = _flaw_in(url)
    if flaw is not None:
        raise StoreError(f"{flaw} {_FIX}")

    from greenroom.effects._stores.sql.store import SqlStore

    if url.startswith(_POSTGRES):
        await trio.to_thread.run_sync(_load_psycopg)
        from greenroom.effects._stores.postgres import opening as postgres

        return SqlStore(*await postgres.open_connections(url))

    from greenroom.effects._stores.sqlite import opening as sqlite

    return SqlStore(*await sqlite.open_connections(url.removeprefix(_SQLITE)))


def _load_psycopg() -> None:
    from greenroom.effects._extras import load_extra

    try:
        load_extra("postgres", "psycopg")
    except ImportError as error:
        raise StoreError(f"A PostgreSQL store {error}") from error


def _flaw_in(url: object) -> str | None:
    """Why `url` names no store. It may hold a password, so only its scheme is ever quoted."""
    if not isinstance(url, str):
        return f"The store must be a URL in a string, not a {type(url).__name__}."
    if url.startswith(_POSTGRES):
        return None
    scheme = _SCHEME.match(url)
    if scheme is None:
        return "The store is not a URL."
    if scheme[1] != "sqlite":
        return f"There is no store for {scheme[0]} URLs."
    if not url.startswith(_SQLITE):
        return "A SQLite URL has three slashes before its path, and no host."
    if url.removeprefix(_SQLITE) in ("", ":memory:") or url.endswith("/"):
        return "The SQLite URL names no file."
    return None
