"""The memory store's long-term memories, with an inverted index."""

import heapq
from bisect import bisect_left, insort
from collections import OrderedDict
from itertools import islice

from attrs import Factory, define

from greenroom.effects._memory.index import RECORDS_PER_TOKEN, Search, tokens_of
from greenroom.effects._memory.lifetime import expires_ms, is_live
from greenroom.effects._stores.rules.memories import CLEARED_PER_WRITE
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope


@define
class _Shelf:
    """The numbers of one scope's records. `endings` are the times and ids of those that expire."""

    by_id: dict[str, int] = Factory(dict)
    by_name: dict[tuple[str, str], int] = Factory(dict)
    endings: list[tuple[int, str]] = Factory(list)


_EMPTY = _Shelf()


class MemoryShelves:
    """See `Shelves`."""

    def __init__(self) -> None:
        self._records: dict[int, MemoryRecord] = {}
        self._shelves: dict[MemoryScope, _Shelf] = {}
        self._index: dict[str, dict[int, None]] = {}  # Sets that keep their order.
        self._tokens: OrderedDict[tuple[MemoryScope, str], int] = OrderedDict()

    def search(self, query: MemoryQuery, now_ms: int) -> list[MemoryHit]:
        """See `Store.search_memories`."""

        def is_wanted(number: int) -> bool:
            record = self._records[number]
            return (not query.kinds or record.kind in query.kinds) and is_live(record, now_ms)

        def latest_with(token: str) -> list[int]:
            numbers = reversed(self._index.get(token, {}))
            return list(islice(filter(is_wanted, numbers), RECORDS_PER_TOKEN))

        search = Search(query)
        best = search.rank({token: latest_with(token) for token in search.tokens})
        return [MemoryHit(self._records[each.number], each.score, each.why) for each in best]

    def page(self, scope: MemoryScope, after: str, limit: int, now_ms: int) -> list[MemoryRecord]:
        """See `Store.memories`."""
        later = (self._records[n] for id, n in self._shelf(scope).by_id.items() if id > after)
        live = (record for record in later if is_live(record, now_ms))
        return heapq.nsmallest(limit, live, key=lambda record: record.id)

    def by_id(self, scope: MemoryScope, id: str) -> MemoryRecord | None:
        return self._records.get(self._shelf(scope).by_id.get(id, 0))

    def by_name(self, scope: MemoryScope, kind: str, name: str) -> MemoryRecord | None:
        return self._records.get(self._shelf(scope).by_name.get((kind, name), 0))

    def expired(self, scope: MemoryScope, now_ms: int) -> list[str]:
        return [id for end, id in self._shelf(scope).endings[:CLEARED_PER_WRITE] if end <= now_ms]

    def add(self, number: int, record: MemoryRecord) -> None:
        shelf = self._shelves.setdefault(record.scope, _Shelf())
        self._records[number] = record
        shelf.by_id[record.id] = shelf.by_name[record.kind, record.name] = number
        if (end := expires_ms(record)) is not None:
            insort(shelf.endings, (end, record.id))
        for token in tokens_of(record):
            self._index.setdefault(token, {})[number] = None

    def restate(self, record: MemoryRecord) -> None:
        self._records[self._shelves[record.scope].by_id[record.id]] = record

    def remove(self, scope: MemoryScope, id: str) -> None:
        shelf = self._shelf(scope)
        if (number := shelf.by_id.pop(id, None)) is None:
            return
        record = self._records.pop(number)
        del shelf.by_name[record.kind, record.name]
        if (end := expires_ms(record)) is not None:
            del shelf.endings[bisect_left(shelf.endings, (end, id))]
        if not shelf.by_id:
            del self._shelves[scope]
        for token in tokens_of(record):
            del self._index[token][number]
            if not self._index[token]:
                del self._index[token]

    def add_token(self, scope: MemoryScope, token: str, at_ms: int) -> bool:
        is_new = (scope, token) not in self._tokens
        self._tokens.setdefault((scope, token), at_ms)
        return is_new

    def clear_tokens(self, before_ms: int) -> None:
        for key, at_ms in list(islice(self._tokens.items(), CLEARED_PER_WRITE)):
            if at_ms < before_ms:
                del self._tokens[key]

    def _shelf(self, scope: MemoryScope) -> _Shelf:
        return self._shelves.get(scope, _EMPTY)
