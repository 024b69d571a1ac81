"""The store in one SQLite file. Importing this loads sqlite3 and the codec."""

from greenroom.effects._stores.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
