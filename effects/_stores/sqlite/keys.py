"""Idempotency keys."""

import sqlite3

from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key, KeyTaken, ended
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.sqlite.documents import to_json
from greenroom.kernel._codec import decode

# Each new key clears more than one old one, so they never pile up and no sweep is needed.
_EXPIRED_PER_CLAIM = 8


def find(db: sqlite3.Connection, key: Key, now_ms: int) -> Claim | None:
    """The live claim on a key."""
    row = db.execute("SELECT claim FROM idempotency WHERE key = ?", (to_json(key),)).fetchone()
    claim = None if row is None else _claim(*row)
    return claim if claim and claim.is_live(now_ms) else None


def begin(db: sqlite3.Connection, write: BeginKey) -> None:
    """Claim a key, or raise `KeyTaken`."""
    claim = write.claim
    if holder := find(db, claim.key, write.at_ms):
        if holder.token != claim.token:
            raise KeyTaken(holder)
        return
    db.execute(
        """DELETE FROM idempotency WHERE number IN
        (SELECT number FROM idempotency WHERE expires_ms <= ? LIMIT ?)""",
        (write.at_ms, _EXPIRED_PER_CLAIM),
    )
    db.execute(
        "INSERT OR REPLACE INTO idempotency (key, tenant, token, claim) VALUES (?, ?, ?, ?)",
        (to_json(claim.key), claim.key.tenant, claim.token, to_json(claim)),
    )


def end(db: sqlite3.Connection, write: EndKey) -> None:
    """End the claim of a token, if it has one."""
    row = db.execute("SELECT claim FROM idempotency WHERE token = ?", (write.token,)).fetchone()
    if row is None:
        return
    claim = ended(_claim(*row), write)
    if claim is None:
        db.execute("DELETE FROM idempotency WHERE token = ?", (write.token,))
    else:
        db.execute(
            "UPDATE idempotency SET claim = ?, expires_ms = ? WHERE token = ?",
            (to_json(claim), claim.expires_ms, write.token),
        )


def unsettled(db: sqlite3.Connection, viewer: str | None) -> list[Claim]:
    """The claims that have not completed, oldest first."""
    rows = db.execute(
        """SELECT claim FROM idempotency
        WHERE expires_ms IS NULL AND (:viewer IS NULL OR tenant = :viewer) ORDER BY number""",
        {"viewer": viewer},
    )
    return [_claim(*row) for row in rows]


def _claim(data: bytes | str) -> Claim:
    try:
        return decode(data, Claim)
    except ValueError as error:
        raise StoreError(
            "An idempotency key is damaged. Restore the store from a backup."
        ) from error
