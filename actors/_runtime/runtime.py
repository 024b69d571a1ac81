"""The handle of a runtime."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from datetime import timedelta
from random import Random
from typing import Final, Unpack

from greenroom.actors._agents.definition import Definition, Output, checked_agent
from greenroom.actors._batches.batch import Batch
from greenroom.actors._batches.items import Items
from greenroom.actors._batches.results import Item
from greenroom.actors._inputs import checked_cursor, checked_label, optional_label
from greenroom.actors._keys import StoredKeys
from greenroom.actors._past.exports.reading import Reader, Source
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._runtime import following, messages, operations, past
from greenroom.actors._runtime.approvals import Approvals
from greenroom.actors._runtime.batches import ItemOptions, ItemRunner
from greenroom.actors._runtime.budgets import SharedBudget
from greenroom.actors._runtime.doubts import Doubts
from greenroom.actors._runtime.feed import FeedEvents
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.memories import Memories
from greenroom.actors._runtime.messages import MessageOptions
from greenroom.actors._runtime.run import Run
from greenroom.actors._runtime.session import Session
from greenroom.actors._runtime.statistics import Statistics, statistics_of
from greenroom.effects._idempotency.stores import IdempotencyStore
from greenroom.effects._memory.bank import MemoryBank
from greenroom.effects._options import checked_count, checked_switch
from greenroom.effects._stores.budgets import BudgetKey
from greenroom.effects._stores.records import SessionKey
from greenroom.kernel._memory.records import MemoryPolicy, MemoryScope


class Runtime:
    """Runs any number of sessions. Get one from `open_runtime`.

    With `tenant` None it is the operator's, and sees every tenant's runs and approvals.
    """

    def __init__(self, link: Link, tenant: str | None = None) -> None:
        self.tenant: Final = tenant
        self.approvals: Final = Approvals(link, tenant)
        self.doubts: Final = Doubts(link, tenant)
        self._link = link

    def session(self, agent: Definition[Output], *, id: str | None = None) -> Session[Output]:
        """A conversation with `agent`: the one with this `id`, or a new one."""
        id = optional_label("id", id) or self._link.core.services.host.new_id("session")
        return Session(self._link, checked_agent(agent), SessionKey(self.tenant, id))

    def map(
        self,
        agent: Definition[Output],
        items: Iterable[Item] | AsyncIterable[Item],
        *,
        name: str | None = None,
        key: Callable[[Item], str | int] | None = None,
        prompt: Callable[[Item], str] | None = None,
        concurrency: int = 16,
        retry_failed: bool = False,
        **options: Unpack[ItemOptions],
    ) -> Batch[Item, Output]:
        """Run `agent` on each item, in a session of its own. Leaving the block cancels the rest.

        Args:
            items: Read one at a time, as there is room.
            name: Under a name that has been used, items that have ended are not run again.
            key: Tells an item from the others, on every pass. The default is its position.
            prompt: Makes the text of an item that is not text.
            concurrency: How many items are under way at once.
            retry_failed: Run again the items that failed on an earlier pass.
            options: `limits`, `timeout`, `deps`, `metadata` and `budget`, for each run.
        """
        runner = ItemRunner(
            self._link,
            self.tenant,
            checked_agent(agent),
            options,
            name=name,
            key=key,
            prompt=prompt,
            retry_failed=retry_failed,
        )
        return Batch(Items(items), runner.run, concurrency, self._link.core.services.host.home)

    def budget(self, name: str) -> SharedBudget:
        """The stored budget of this name, which any runs can share. `set` makes it."""
        return SharedBudget(self._link, BudgetKey(self.tenant, checked_label("name", name)))

    async def publish(self, topic: str, text: str, **options: Unpack[MessageOptions]) -> list[Run]:
        """As `Session.publish`, with the host as the sender."""
        message = messages.outgoing(self._link, self.tenant, None, text, options)
        return await messages.publish(self._link, message, topic)

    def for_tenant(self, tenant: str) -> "Runtime":
        """The same interface, with session ids of its own and no sight of anyone else's work."""
        if optional_label("tenant", tenant) is None:
            raise TypeError("for_tenant(None) would see every tenant. Give the tenant's name.")
        if self.tenant not in (None, tenant):
            raise ValueError(
                f"Tenant {self.tenant!r} cannot reach {tenant!r}; only the operator can."
            )
        return Runtime(self._link, tenant)

    async def get_run(self, id: str) -> Run:
        """Find a run again, live or stored. Raises `RunNotFound`."""
        run = await self._link.call(following.find_run, checked_label("id", id), self.tenant)
        return Run(self._link, run.request)

    async def resume(self) -> list[Run]:
        """Go on with the unfinished runs of the agents in `agents=`, now and whenever one is free.

        Finished calls are not run again. One that had started is in doubt, unless it is repeatable.
        It returns the runs that it woke, and the oldest 1,000 of those that wait for a person or
        are with another runtime, which it does not load.
        """
        requests = await self._link.call(operations.resume, self.tenant)
        return [Run(self._link, request) for request in requests]

    def events(self, *, after: int = 0) -> FeedEvents:
        """Every `ApprovalRequested`, `CallInDoubt` and root `RunEnded` of the store, as they come.

        Keep the `id` of the last that you have dealt with. As `after`, it works in any process and
        after any restart.
        """
        return FeedEvents(self._link, self.tenant, checked_cursor(after))

    def sessions(self) -> AsyncIterator[SessionInfo]:
        """The stored conversations, oldest first, for `async for`. They are read as they go."""
        return past.sessions(self._link, self.tenant)

    async def fork_session(
        self, id: str, *, turn: int | None = None, into: str | None = None
    ) -> str:
        """As `Session.fork`, for a session known by its `id`. It gives the id of the fork."""
        return (await self._link.call(past.fork, past.key_of(self.tenant, id), turn, into)).id

    def export_session(self, id: str) -> AsyncIterator[bytes]:
        """As `Session.export`, for a session known by its `id`."""
        return past.export(self._link, past.key_of(self.tenant, id))

    async def import_session(
        self, export: Source, *, max_bytes: int = past.MAX_IMPORT_BYTES
    ) -> SessionInfo:
        """Store an exported session under the id and tenant that it had, without running anything.

        `export` is bytes, whole or in pieces of any size. If it raises `ImportRefused`, or is
        cancelled, nothing is left behind.
        """
        checked_count("max_bytes", max_bytes)
        return await self._link.call(past.import_, self.tenant, Reader(export, max_bytes))

    async def delete_session(self, id: str, *, cancel: bool = False) -> None:
        """As `Session.delete`, for a session known by its `id`."""
        root = past.key_of(self.tenant, id)
        await self._link.call(past.delete, root, checked_switch("cancel", cancel))

    async def prune(
        self,
        *,
        older_than: timedelta,
        dry_run: bool = False,
        report: Callable[[SessionInfo], object] | None = None,
    ) -> int:
        """Delete the finished sessions that have been silent for so long, and count them.

        One with a call in doubt stays. `report` is called with each that is deleted, or that would
        be but for `dry_run`.
        """
        dry_run = checked_switch("dry_run", dry_run)
        return await self._link.call(past.prune, self.tenant, older_than, dry_run, report)

    def memory(
        self,
        namespace: str = "default",
        *,
        bank: MemoryBank | None = None,
        policy: MemoryPolicy | None = None,
    ) -> Memories:
        """What this tenant's agents remember in a namespace, to write, search, list and forget.

        `bank` and `policy` are as for `Memory`. The operator has memories of its own.
        """
        return Memories(self._link, MemoryScope(self.tenant, namespace), bank, policy)

    @property
    def idempotency(self) -> IdempotencyStore:
        """Its idempotency keys: list and settle those in doubt, or pass them to `invoke`."""
        services = self._link.core.services
        return StoredKeys(services.store, services.journal, services.host, self.tenant)

    def statistics(self) -> Statistics:
        """What is live now, and the supervision tree."""
        return statistics_of(self._link.core, self.tenant)

    @property
    def random(self) -> Random:
        """A source of randomness that a simulation can seed."""
        return self._link.core.services.host.random

    def now(self) -> float:
        """Seconds since the epoch, on a clock that a simulation can control."""
        return self._link.core.services.host.now()

    def __repr__(self) -> str:
        return "<Runtime>" if self.tenant is None else f"<Runtime for {self.tenant}>"
