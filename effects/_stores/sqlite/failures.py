"""What SQLite's errors mean to a caller."""

import sqlite3
from pathlib import Path

from greenroom.effects._stores.errors import StoreError, StoreUnavailable

_LOCKED = "Another connection holds its lock: end that transaction, or try again."
_PASSING = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_FULL: "Free some space on its disk.",
    sqlite3.SQLITE_IOERR: "Check its disk, and any quota or limit on the size of files.",
    sqlite3.SQLITE_NOMEM: "Free some memory.",
}
_NO_ACCESS = "Check that this user may write the file and its folder."
_LASTING = {
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_PERM: _NO_ACCESS,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
    sqlite3.SQLITE_NOTADB: "It was left as it is; choose another path.",
}


def store_error(error: sqlite3.Error, path: Path) -> StoreError:
    """The error to raise for `error`: `StoreUnavailable` if trying again may help."""
    # The low byte is the primary code. Errors from the Python module itself have none.
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _PASSING:
        return StoreUnavailable(f"The store {path} is unavailable: {error}. {_PASSING[code]}")
    return StoreError(f"The store {path} cannot be used: {error}. {_LASTING.get(code, '')}".strip())
