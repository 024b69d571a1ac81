"""The pages of the two lists that both the server and the inspector give."""

from typing import Generic, TypeVar

from attrs import evolve, frozen

from greenroom.actors._past import listing
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.browsing import SessionQuery
from greenroom.effects._stores.records import OpenApproval

T = TypeVar("T")


@frozen
class Part(Generic[T]):
    """Part of a list. If there is more, it lies beyond the number `next`."""

    items: list[T]
    next: int | None


async def newest_sessions(
    core: Core, viewer: str | None, query: SessionQuery, limit: int
) -> Part[SessionInfo]:
    """The root sessions that match."""
    store, host = core.services.store, core.services.host
    if query.state is not None:
        query = evolve(query, alive=await listing.living_owners(store, host), now_ms=host.now_ms())
    found = await store.find_sessions(viewer, query, limit=limit + 1)
    shown = found[:limit]
    older = shown[-1].tree.number if len(found) > limit else None
    return Part(await listing.describe(store, host, shown), older)


async def oldest_approvals(
    core: Core, viewer: str | None, after: int, limit: int
) -> Part[OpenApproval]:
    """The requests that the store lists, of which some may have outlasted their time."""
    found = await core.services.store.approvals(viewer, after=after, limit=limit + 1)
    shown = found[:limit]
    return Part(shown, shown[-1].number if len(found) > limit else None)
