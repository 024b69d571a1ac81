"""Long-term memories, and their full-text index."""

from collections import defaultdict

from greenroom.effects._memory.index import RECORDS_PER_TOKEN, Search, digest, tokens_of
from greenroom.effects._memory.lifetime import expires_ms
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.rules.memories import CLEARED_PER_WRITE
from greenroom.effects._stores.sql import rows
from greenroom.effects._stores.sql.database import Database, Row, marks
from greenroom.effects._stores.sql.documents import to_json
from greenroom.effects._stores.sql.pending import Pending
from greenroom.kernel import from_json
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope

_BY_ID = "SELECT id, record FROM memories WHERE scope = ? AND id = ?"
_BY_NAME = "SELECT id, record FROM memories WHERE key = ?"
_ADD_WORDS = "INSERT INTO memory_words (rowid, kind, expires_ms, words) VALUES (?, ?, ?, ?)"
_IS_LIVE = "(expires_ms IS NULL OR expires_ms > ?)"
_TOKENS_PER_QUERY = 16  # Few, so that few different statements are ever prepared.


def exists(db: Database, scope: MemoryScope, id: str) -> bool:
    """Whether a record has this id, however damaged it is."""
    return bool(db.query(_BY_ID, [digest(scope), id]))


def by_name(db: Database, scope: MemoryScope, kind: str, name: str) -> MemoryRecord | None:
    """The record with this key."""
    return _only(db.query(_BY_NAME, [digest(scope, kind, name)]))


def page(
    db: Database, scope: MemoryScope, *, after: str, limit: int, now_ms: int
) -> list[MemoryRecord]:
    """A page of a scope."""
    query = f"SELECT id, record FROM memories WHERE scope = ? AND id > ? AND {_IS_LIVE} ORDER BY id"
    return rows.first(db, query, [digest(scope), after, now_ms], limit, _record)


def search(db: Database, query: MemoryQuery, now_ms: int) -> list[MemoryHit]:
    """The best hits. One that is damaged is left out, and logged."""
    search, hits = Search(query), []
    for best in search.rank(_listed(db, search.tokens, query, now_ms)):
        found = db.query("SELECT id, record FROM memories WHERE number = ?", [best.number])
        ours = (each for each in rows.readable(found, _record) if each.scope == query.scope)
        hits += [MemoryHit(record, best.score, best.why) for record in ours]
    return hits


def _listed(
    db: Database, tokens: list[str], query: MemoryQuery, now_ms: int
) -> dict[str, list[int]]:
    kinds = list(dict.fromkeys(query.kinds))
    of_kind = f"AND kind IN ({marks(kinds)})" if kinds else ""
    lookup = f"""SELECT * FROM (
        SELECT CAST(? AS TEXT) AS token, rowid FROM memory_words
        WHERE {_IS_LIVE} {of_kind} AND {db.latest_with_token} LIMIT {RECORDS_PER_TOKEN}
    ) AS latest"""
    listed = defaultdict(list)
    for start in range(0, len(tokens), _TOKENS_PER_QUERY):
        some = tokens[start : start + _TOKENS_PER_QUERY]
        values = [value for token in some for value in (token, now_ms, *kinds, token)]
        for token, number in db.query(" UNION ALL ".join([lookup] * len(some)), values):
            listed[token].append(number)
    return listed


def _only(found: list[Row]) -> MemoryRecord | None:
    return _record(*found[0]) if found else None


def _record(id: str, data: str) -> MemoryRecord:
    try:
        return from_json(data, MemoryRecord)
    except Exception as error:
        message = f"The memory {id!r} is damaged. Forget it, or restore the store from a backup."
        raise StoreError(message) from error


class SqlShelves:
    """See `Shelves`."""

    def __init__(self, pending: Pending) -> None:
        self._pending = pending

    def by_id(self, scope: MemoryScope, id: str) -> MemoryRecord | None:
        return _only(self._pending.query(_BY_ID, digest(scope), id))

    def by_name(self, scope: MemoryScope, kind: str, name: str) -> MemoryRecord | None:
        return _only(self._pending.query(_BY_NAME, digest(scope, kind, name)))

    def expired(self, scope: MemoryScope, now_ms: int) -> list[str]:
        query = "SELECT id FROM memories WHERE scope = ? AND expires_ms <= ? ORDER BY expires_ms"
        found = self._pending.query(f"{query} LIMIT {CLEARED_PER_WRITE}", digest(scope), now_ms)
        return [id for (id,) in found]

    def add(self, number: int, record: MemoryRecord) -> None:
        scope, kind = record.scope, record.kind
        names = (scope.tenant or "", digest(scope), record.id, digest(scope, kind, record.name))
        values = (number, *names, expires_ms(record), to_json(record))
        self._pending.change(f"INSERT INTO memories VALUES ({marks(values)})", *values)
        entry = (number, kind, expires_ms(record), " ".join(tokens_of(record)))
        self._pending.change(_ADD_WORDS, *entry)

    def restate(self, record: MemoryRecord) -> None:
        statement = "UPDATE memories SET record = ? WHERE scope = ? AND id = ?"
        self._pending.change(statement, to_json(record), digest(record.scope), record.id)

    def remove(self, scope: MemoryScope, id: str) -> None:
        query = "SELECT number FROM memories WHERE scope = ? AND id = ?"
        for (number,) in self._pending.query(query, digest(scope), id):
            self._pending.change("DELETE FROM memories WHERE number = ?", number)
            self._pending.change("DELETE FROM memory_words WHERE rowid = ?", number)

    def add_token(self, scope: MemoryScope, token: str, at_ms: int) -> bool:
        key = digest(scope, token)
        if self._pending.query("SELECT 1 FROM recalls WHERE key = ?", key):
            return False
        self._pending.change("INSERT INTO recalls VALUES (?, ?)", key, at_ms)
        return True

    def clear_tokens(self, before_ms: int) -> None:
        old = f"SELECT key FROM recalls WHERE at_ms < ? ORDER BY at_ms LIMIT {CLEARED_PER_WRITE}"
        self._pending.change(f"DELETE FROM recalls WHERE key IN ({old})", before_ms)
