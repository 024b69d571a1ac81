"""Idempotency keys."""

from greenroom.effects._idempotency.records import (
    BeginKey,
    Claim,
    EndKey,
    Key,
    KeyTaken,
    ended,
    without_result,
)
from greenroom.effects._stores.sql import rows
from greenroom.effects._stores.sql.database import Database
from greenroom.effects._stores.sql.documents import to_json
from greenroom.effects._stores.sql.pending import Pending

# Each new key clears more than one old one, so they never pile up and no sweep is needed.
_CLEAR_EXPIRED = """DELETE FROM idempotency WHERE number IN
    (SELECT number FROM idempotency WHERE expires_ms <= ? LIMIT 8)"""
_BY_KEY = "SELECT claim FROM idempotency WHERE key = ?"
_SAVE = "UPDATE idempotency SET claim = ?, expires_ms = ? WHERE token = ?"


def find(db: Database, key: Key, now_ms: int) -> Claim | None:
    """The live claim on a key."""
    claims = [rows.claim(*row) for row in db.query(_BY_KEY, [to_json(key)])]
    return next((claim for claim in claims if claim.is_live(now_ms)), None)


def begin(pending: Pending, write: BeginKey, number: int, tree: int | None) -> None:
    """Claim a key, or raise `KeyTaken`."""
    claim, key = write.claim, to_json(write.claim.key)
    for row in pending.query(_BY_KEY, key):
        holder = rows.claim(*row)
        if holder.token == claim.token:
            return
        if holder.is_live(write.at_ms):
            raise KeyTaken(holder)
        pending.change("DELETE FROM idempotency WHERE key = ?", key)
    pending.change(_CLEAR_EXPIRED, write.at_ms)
    values = (number, key, claim.token, claim.key.tenant or "", tree, to_json(claim))
    pending.change("INSERT INTO idempotency VALUES (?, ?, ?, ?, ?, ?, NULL)", *values)


def end(pending: Pending, write: EndKey) -> None:
    """End the claim of a token, if it has one."""
    for row in pending.query("SELECT claim FROM idempotency WHERE token = ?", write.token):
        if (claim := ended(rows.claim(*row), write)) is None:
            pending.change("DELETE FROM idempotency WHERE token = ?", write.token)
        else:
            pending.change(_SAVE, to_json(claim), claim.expires_ms, claim.token)


def forget_results(pending: Pending, tree: int) -> None:
    """Keep the keys of a tree's calls, without what they would replay."""
    for row in pending.query("SELECT claim FROM idempotency WHERE tree = ?", tree):
        claim = without_result(rows.claim(*row))
        pending.change(_SAVE, to_json(claim), claim.expires_ms, claim.token)


def unsettled(db: Database, viewer: str | None) -> list[Claim]:
    """The claims that have not completed, oldest first."""
    seen, tenant = ("", []) if viewer is None else ("AND tenant = ?", [viewer])
    query = f"SELECT claim FROM idempotency WHERE expires_ms IS NULL {seen} ORDER BY number"
    return [rows.claim(*row) for row in db.query(query, tenant)]
