"""Opening and closing a runtime."""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Any

import trio

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.roster import Roster
from greenroom.actors._approvals.requests import Approver
from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runs.caller import DepsFactory
from greenroom.actors._runtime.core import CLEANUP_SECONDS, Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.options import Options
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._bridge.entries import bridged_context
from greenroom.effects._groups import ungrouped
from greenroom.effects._host import Host
from greenroom.effects._models.model import Model
from greenroom.effects._stores.routed import routed
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.urls import open_store
from greenroom.supervision import cleanup_scope

if TYPE_CHECKING:
    from greenroom.cluster import Cluster


@bridged_context
@asynccontextmanager
async def open_runtime(
    *,
    store: str | Store | None = None,
    agents: Iterable[Definition] = (),
    deps: DepsFactory | None = None,
    approve: Approver | None = None,
    models: Mapping[str, str | Model] | None = None,
    tools: Mapping[str, Callable[..., Any]] | None = None,
    grace: float = 30.0,
    threads: int = 64,
    lease: float = 20.0,
    unload_after: float | None = 1.0,
    ledger_key: bytes | None = None,
    cluster: "Cluster | None" = None,
) -> AsyncIterator[Runtime]:
    """Start a runtime for the length of an `async with` block. Nothing of it outlives the block.

    It works from trio and from asyncio. Your async code runs on that library, unless it is marked.

    Args:
        store: `sqlite:///path`, `postgresql://...`, a `Store` of your own, which you close, or None
            to keep sessions in memory.
        agents: The agents whose unfinished runs may be resumed. Any agent can start a session.
        deps: `fn(tenant, metadata)` builds the deps of a run that was given none.
        approve: Answers approval requests, with True, False or a `Decision`.
        models: Models to use instead, by the name of an agent or of a model, at every depth.
        tools: Functions to use instead, by the name of a tool, at every depth.
        grace: With a store, leaving gives started tools this many seconds to finish, and runs
            stay resumable. In memory, leaving cancels them as `host_shutdown`.
        threads: How many sync tools run at once.
        lease: With a store, the seconds of silence after which others take over this runtime's
            sessions, and it stops working on them.
        unload_after: With a store, the seconds after which a tree that only waits leaves memory.
        ledger_key: With this secret, each intent in the ledger has a keyed digest of its input.
        cluster: Its workers run the sessions, and this runtime only sends and watches.
    """
    if cluster is not None:
        if not hasattr(cluster, "_join"):
            raise TypeError(f"cluster={cluster!r}: give greenroom.cluster.Cluster({cluster!r}).")
        cluster._check_options(approve=approve, models=models, tools=tools)
    roster = Roster(agents, models or {}, tools or {})
    options = Options(
        roster=roster,
        deps=deps,
        approve=approve,
        grace=grace,
        threads=threads,
        lease=lease,
        unload_after=unload_after,
        ledger_key=ledger_key,
    )
    host = Host()
    opened = routed(store, host) if isinstance(store, Store) else await open_store(store)
    try:
        parts = (options, opened, host)
        link = Link(Core(*parts)) if cluster is None else cluster._join(*parts)
        async with aclosing(host.loops), _serving(link.core):
            yield Runtime(link)
    finally:
        if not isinstance(store, Store):
            with cleanup_scope(CLEANUP_SECONDS):
                await opened.aclose()


@asynccontextmanager
async def _serving(core: Core) -> AsyncIterator[Core]:
    # If the core failed, that it is closed is only the consequence.
    with ungrouped(RuntimeClosed):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(core.serve, name="greenroom")
            try:
                await core.ready.wait()
                yield core
            finally:
                await core.shut_down()
