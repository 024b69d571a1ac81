"""Which sessions a store has, and where each stands."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from attrs import evolve, frozen

from greenroom.actors._past.errors import SessionNotFound
from greenroom.actors._sessions.children import CHILD_SESSION_ID
from greenroom.effects._host import Host
from greenroom.effects._stores.browsing import TreeState, state_of
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.records import NEVER, Listing, SessionKey
from greenroom.effects._stores.store import Store
from greenroom.kernel import Kernel

State: TypeAlias = Literal[TreeState, "incomplete"]

SESSIONS_PER_READ = 256
# A timeout may end later than a `datetime` can.
_YEAR_9000_MS = 221_845_392_000_000

SEAL = evolve(Kernel().checkpoint(), message_count=-1)
"""A root's checkpoint until its import is whole. No runtime can load it, so none can run it."""


@frozen(kw_only=True)
class SessionInfo:
    """A conversation in the store. `agent` is that of its latest run, and None in a new fork.

    `state` is `finished` if every run has ended, `running` if a runtime has it, `waiting` if it is
    unloaded until a person or a timer wakes it, and `stopped` if it needs `resume()`. It is
    `incomplete` while a fork or an import is making it, or if a crash cut that short. `wakes_at`
    is when a sleep or a timeout will end the wait of a `waiting` one, if any will.
    """

    id: str
    tenant: str | None
    agent: str | None
    state: State
    message_count: int
    updated_at: datetime
    wakes_at: datetime | None = None


async def find(store: Store, root: SessionKey) -> Listing | None:
    """The listing of a root session, if it exists."""
    if number := (await store.inbox(root)).tree.number:
        for listing in await store.sessions(root.tenant, after=number - 1, limit=1):
            if listing.tree.root == root:
                return listing
    return None


async def root_of(store: Store, key: SessionKey) -> SessionKey:
    """The root of a sub-agent's session. Any other is its own."""
    for record in await store.journal(key, after=0, limit=1):
        if run := await store.run(record.run_id):
            return run.request.root
    return key


def not_found(key: SessionKey) -> SessionNotFound:
    """The error for a session that is not there."""
    return SessionNotFound(f"There is no session {key.id!r} here. Check the id, tenant and store.")


def check_is_root(key: SessionKey) -> None:
    """Raise ValueError for the id of a sub-agent's session."""
    if CHILD_SESSION_ID.fullmatch(key.id):
        raise ValueError(
            f"The id {key.id!r} is a sub-agent's, whose session goes with that of its root. "
            "Give the id of a conversation."
        )


async def is_incomplete(store: Store, listing: Listing) -> bool:
    """Whether it is blank or has the `SEAL`. Either way, it counts no messages."""
    if listing.message_count:
        return False
    if not listing.agent:
        return True
    try:
        return (await store.load(listing.tree.root)).checkpoint == SEAL
    except StoreUnavailable:
        raise
    except StoreError:
        return True  # A store may itself refuse to load the seal.


async def living_owners(store: Store, host: Host) -> frozenset[str]:
    """The ids of those that still work on their trees."""
    punctual = (each for each in await store.owners() if not each.expired)
    return frozenset(each.id for each in punctual if not host.has_ended(each.process))


async def describe(store: Store, host: Host, listings: Collection[Listing]) -> list[SessionInfo]:
    """Listings as users see them."""
    is_owned = any(each.tree.owner for each in listings)
    alive = await living_owners(store, host) if is_owned else frozenset()
    return [_info(each, await _state(store, each, alive, host.now_ms())) for each in listings]


async def describe_one(store: Store, host: Host, root: SessionKey) -> SessionInfo:
    """Raises `SessionNotFound`."""
    if (found := await find(store, root)) is None:
        raise not_found(root)
    return (await describe(store, host, [found]))[0]


def _info(listing: Listing, state: State) -> SessionInfo:
    due_ms = (listing.tree.due_ms or NEVER) if state == "waiting" else NEVER
    return SessionInfo(
        id=listing.tree.root.id,
        tenant=listing.tree.root.tenant,
        agent=listing.agent or None,
        state=state,
        message_count=listing.message_count,
        updated_at=datetime.fromtimestamp(listing.updated_ms / 1000, UTC),
        wakes_at=datetime.fromtimestamp(due_ms / 1000, UTC) if due_ms < _YEAR_9000_MS else None,
    )


async def _state(store: Store, listing: Listing, alive: frozenset[str], now_ms: int) -> State:
    if await is_incomplete(store, listing):
        return "incomplete"
    return state_of(listing.tree, alive, now_ms)
