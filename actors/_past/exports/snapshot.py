"""A consistent picture of a tree, taken without stopping it."""

import trio
from attrs import frozen

from greenroom.actors._errors import SessionBusy
from greenroom.actors._past import listing
from greenroom.effects._idempotency.records import Claim
from greenroom.effects._ledger.verifying import StoredChain, first_damage
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import Letter, OpenDoubt, SessionKey, StoredRun, Subscription
from greenroom.effects._stores.store import Store

_ATTEMPTS = 100
_PAUSE_SECONDS = 0.02


@frozen(kw_only=True)
class Standing:
    """Where one session stood. `last_step` is None for a child that has ended, and has no more."""

    key: SessionKey
    chain: StoredChain
    last_step: int | None = None
    intents: frozenset[str] = frozenset()


@frozen(kw_only=True)
class Snapshot:
    """All of the tree with this `number`, apart from its journals. Parents come before children."""

    number: int
    agent: str
    runs: list[StoredRun]
    sessions: list[Standing]
    doubts: list[OpenDoubt]
    letters: tuple[Letter, ...]
    subscriptions: list[Subscription]
    claims: list[Claim]


async def take_snapshot(store: Store, root: SessionKey) -> Snapshot:
    """Nothing in a tree changes back, so two readings that agree show it at one moment."""
    listing.check_is_root(root)
    earlier = await _read(store, root)
    for attempt in range(_ATTEMPTS):
        await trio.sleep(_PAUSE_SECONDS if attempt % 2 else 0)
        later = await _read(store, root)
        if later == earlier:
            _check_ledgers(later)
            return later
        earlier = later
    raise moved_on(root)


def moved_on(root: SessionKey) -> SessionBusy:
    """The error for a tree that did not hold still."""
    return SessionBusy(
        f"Session {root.id!r} moved on while it was being exported, so a copy could repeat a call. "
        "Export it again when it waits, has ended, or its runtime has closed."
    )


async def _read(store: Store, root: SessionKey) -> Snapshot:
    found = await listing.find(store, root)
    if found is None:
        raise listing.not_found(root)
    if await listing.is_incomplete(store, found):
        raise StoreError(
            f"Session {root.id!r} is incomplete: the fork or import that makes it has not "
            "finished. Wait for that, or if it was cut short, repeat it."
        )
    runs = await store.runs(root)
    run_ids = {run.request.id for run in runs}
    has_ended = {root: False} | {
        run.request.session: run.result is not None for run in runs if run.request.parent_id
    }
    claims = await store.unsettled_keys(root.tenant)
    return Snapshot(
        number=found.tree.number,
        agent=found.agent,
        runs=runs,
        sessions=[await _standing(store, key, ended) for key, ended in has_ended.items()],
        doubts=[each for each in await store.doubts(root.tenant) if each.run.root == root],
        letters=(await store.inbox(root)).letters,
        subscriptions=await store.subscriptions(root),
        claims=[claim for claim in claims if run_of(claim) in run_ids],
    )


def run_of(claim: Claim) -> str:
    """The id of the run whose call holds a key."""
    return claim.token.partition(":")[0]


async def _standing(store: Store, key: SessionKey, has_ended: bool) -> Standing:
    chain = await store.chain(key)
    if has_ended:
        return Standing(key=key, chain=chain)
    stored = await store.load(key)
    last_step = (stored.checkpoint.step_seq if stored.checkpoint else 0) + len(stored.tail)
    return Standing(key=key, chain=chain, last_step=last_step, intents=stored.intents)


def _check_ledgers(snapshot: Snapshot) -> None:
    for session in snapshot.sessions:
        if damage := first_damage(session.chain):
            raise StoreError(f"In the ledger of session {str(session.key)!r}, {damage}.")
