"""The handle through which a program reads and writes what its agents remember."""

import builtins
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from typing import TypeVar, get_args

from attrs import evolve

from greenroom.actors._inputs import checked_label, checked_text
from greenroom.actors._memory.hits import checked_hits
from greenroom.actors._memory.stored import StoredBank
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.pages import Pages
from greenroom.effects._memory.bank import MemoryBank
from greenroom.effects._memory.option import NAMESPACE_RULE, is_namespace
from greenroom.kernel._memory.records import (
    MemoryHit,
    MemoryKind,
    MemoryPolicy,
    MemoryQuery,
    MemoryRecord,
    MemoryScope,
    Trust,
)
from greenroom.kernel._memory.validation import flaw_in_query, flaw_in_record
from greenroom.kernel._values.checks import is_number, listed

T = TypeVar("T")

_RECORDS_PER_READ = 128
_MOST_HITS = 100
_MOST_DAYS = 100_000
_KINDS = get_args(MemoryKind)
_TRUSTS = get_args(Trust)


class Memories:
    """One namespace of one tenant. Get it from `Runtime.memory`."""

    def __init__(
        self, link: Link, scope: MemoryScope, bank: MemoryBank | None, policy: MemoryPolicy | None
    ) -> None:
        if not is_namespace(scope.namespace):
            raise ValueError(f"namespace={repr(scope.namespace)[:40]}: give {NAMESPACE_RULE}.")
        if not isinstance(bank, MemoryBank | None):
            raise TypeError(f"bank must be a MemoryBank, not {type(bank).__name__}.")
        if not isinstance(policy, MemoryPolicy | None):
            raise TypeError(f"policy must be a MemoryPolicy, not {type(policy).__name__}.")
        self._link = link
        self._scope = scope
        self._bank = bank
        self._policy = policy or MemoryPolicy()

    async def write(
        self,
        name: str,
        content: str,
        *,
        description: str | None = None,
        kind: MemoryKind = "project",
        trust: Trust = "untrusted",
        confidence: float = 1.0,
        pinned: bool = False,
        ttl_days: float | None = None,
    ) -> MemoryRecord:
        """Remember something, in place of any record of this `kind` and `name`, and give it.

        The `description` is the name unless it is given. A model that recalls the record is told
        its `trust`. Raises ValueError for a record that the policy refuses.
        """
        record = MemoryRecord(
            id="new",
            scope=self._scope,
            name=checked_text("name", name),
            content=checked_text("content", content),
            description=checked_text("description", name if description is None else description),
            kind=kind,
            author="host",
            trust=trust,
            confidence=confidence,
            pinned=pinned,
            ttl_days=ttl_days,
        )
        _check_record(record)
        if flaw := flaw_in_record(record, self._policy):
            raise ValueError(f"The memory was not kept: {flaw}. Mend it, or change the policy.")
        return await self._link.call(self._save, record)

    async def search(
        self,
        text: str,
        *,
        top_k: int = 5,
        kinds: Iterable[MemoryKind] = (),
        min_score: float = 0.0,
    ) -> builtins.list[MemoryHit]:
        """The records that best match `text`, best first. It does not count as a recall."""
        query = MemoryQuery(
            scope=self._scope,
            text=checked_text("text", text),
            top_k=top_k,
            kinds=listed(kinds),
            min_score=min_score,
        )
        _check_query(query)
        if flaw := flaw_in_query(query):
            raise ValueError(f"Memory was not searched: {flaw}. list() gives every record.")
        hits = await self._link.call(self._ask, lambda bank, at: bank.search(query, now_ms=at))
        return builtins.list(hits if self._bank is None else checked_hits(hits, query))

    def list(self) -> AsyncIterator[MemoryRecord]:
        """Every record, in the order of their ids, for `async for`. They are read as they go."""
        after = ""

        def read(bank: MemoryBank, now_ms: int) -> Awaitable[builtins.list[MemoryRecord]]:
            return bank.records(self._scope, after=after, limit=_RECORDS_PER_READ, now_ms=now_ms)

        async def next_page(core: Core) -> builtins.list[MemoryRecord]:
            nonlocal after
            page = await self._ask(core, read)
            after = page[-1].id if page else after
            return page

        return Pages(self._link, next_page)

    async def forget(self, id: str) -> bool:
        """Remove the record with this `id`, and say whether it was there."""
        checked_label("id", id)
        return await self._link.call(self._ask, lambda bank, _: bank.forget(self._scope, id))

    async def _save(self, core: Core, record: MemoryRecord) -> MemoryRecord:
        id = core.services.host.new_id("memory")
        return await self._ask(
            core, lambda bank, at: bank.save(evolve(record, id=id, created_ms=at, updated_ms=at))
        )

    async def _ask(self, core: Core, use: Callable[[MemoryBank, int], Awaitable[T]]) -> T:
        """Call `use` with the bank and the time. A bank of the user's own is user code."""
        services = core.services
        now_ms = services.host.now_ms()
        if self._bank is None:
            return await use(StoredBank(services.store, services.journal), now_ms)
        return await services.host.call(
            partial(use, self._bank, now_ms), services.host.loops.library
        )


def _check_record(record: MemoryRecord) -> None:
    """What holds whatever the policy, since the record must read back as it was written."""
    days = record.ttl_days
    _require("kind", record.kind, record.kind in _KINDS, f"one of {_KINDS}")
    _require("trust", record.trust, record.trust in _TRUSTS, f"one of {_TRUSTS}")
    _require("confidence", record.confidence, _is_share(record.confidence), "a number from 0 to 1")
    _require("pinned", record.pinned, isinstance(record.pinned, bool), "True or False")
    lasts = days is None or (is_number(days) and 0 < days <= _MOST_DAYS)
    _require("ttl_days", days, lasts, f"a number above 0 and up to {_MOST_DAYS:,}, or None")


def _check_query(query: MemoryQuery) -> None:
    top_k, kinds = query.top_k, query.kinds
    is_few = type(top_k) is int and 1 <= top_k <= _MOST_HITS
    _require("top_k", top_k, is_few, f"a whole number from 1 to {_MOST_HITS}")
    are_kinds = isinstance(kinds, tuple) and all(kind in _KINDS for kind in kinds)
    _require("kinds", kinds, are_kinds, f"a list of some of {_KINDS}")
    _require("min_score", query.min_score, _is_share(query.min_score), "a number from 0 to 1")


def _is_share(value: float) -> bool:
    return is_number(value) and 0 <= value <= 1


def _require(name: str, value: object, holds: bool, wanted: str) -> None:
    if not holds:
        raise ValueError(f"{name}={repr(value)[:80]}: give {wanted}.")
