"""The handle through which a program reads and writes what its agents remember."""

import builtins
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from typing import TypeVar

from attrs import evolve

from greenroom.actors._inputs import checked_label, checked_text
from greenroom.actors._memory.stored import StoredBank
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.past import Pages
from greenroom.effects._memory.bank import MemoryBank
from greenroom.kernel._memory.records import (
    MemoryHit,
    MemoryKind,
    MemoryPolicy,
    MemoryQuery,
    MemoryRecord,
    MemoryScope,
    Trust,
)
from greenroom.kernel._values.checks import listed

T = TypeVar("T")

_RECORDS_PER_READ = 128


class Memories:
    """One namespace of one tenant. Get it from `Runtime.memory`."""

    def __init__(
        self, link: Link, scope: MemoryScope, bank: MemoryBank | None, policy: MemoryPolicy | None
    ) -> None:
        if checked_label("namespace", scope.namespace) is None:
            raise TypeError("namespace=None: give its name.")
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
        return await self._link.call(
            self._ask, lambda bank, now_ms: bank.search(query, now_ms=now_ms)
        )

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
        if checked_label("id", id) is None:
            raise TypeError("id=None: give the id of a record.")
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
        return await services.host.call(partial(use, self._bank, now_ms))
