"""Removes sessions for good: one by its id, or many by their age."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

import trio

from greenroom.actors._errors import SessionBusy
from greenroom.actors._ownership.steward import POLL_SECONDS
from greenroom.actors._past import listing
from greenroom.actors._past.keeper import Keeper
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.errors import LeaseLost, StoreError, StoreUnavailable
from greenroom.effects._stores.records import Listing, RunRequest, SessionKey, Tree
from greenroom.effects._stores.writes import Erase

Canceller = Callable[[RunRequest], Awaitable[object]]

_ATTEMPTS = 150  # Half a minute of polling, which outlasts the default lease of a silent owner.


async def delete(keeper: Keeper, root: SessionKey, cancel: Canceller | None) -> None:
    """Erase a tree. Its unfinished runs are ended with `cancel`, or else it is refused."""
    listing.check_is_root(root)
    for _ in range(_ATTEMPTS):
        with keeper.services.bells.listening(root) as changed:
            if await _try_to_delete(keeper, root, cancel):
                return
            with trio.move_on_after(POLL_SECONDS):
                await changed.wait()
    raise SessionBusy(
        f"Session {root.id!r} was not deleted, because it is still in use: it keeps getting "
        "messages, or is being imported. Stop that, and delete it again."
    )


async def _try_to_delete(keeper: Keeper, root: SessionKey, cancel: Canceller | None) -> bool:
    store = keeper.services.store
    await keeper.services.owners.others()
    found = await listing.find(store, root)
    if found is None:
        raise listing.not_found(root)
    runs = (await store.inbox(root)).runs
    if runs and not await listing.is_incomplete(store, found):
        if cancel is None:
            raise SessionBusy(
                f"Session {root.id!r} has the unfinished run {runs[0].id!r}. Wait for it, or have "
                "it cancelled with cancel=True (--cancel)."
            )
        if await _cancel_all(runs, cancel):
            return False
    return bool(await _erase(keeper, [found.tree]))


async def _cancel_all(runs: tuple[RunRequest, ...], cancel: Canceller) -> bool:
    """Says whether they could be. Those of a session that is set aside can neither end nor run."""
    try:
        for run in reversed(runs):  # Or each would begin as the one ahead of it ended.
            await cancel(run)
    except StoreUnavailable:
        raise
    except StoreError:
        return False
    return True


async def _erase(keeper: Keeper, trees: list[Tree]) -> set[SessionKey]:
    """Erase those that have had no owner and no input since they were read, and name them."""
    as_read, erased = {tree.root: tree for tree in trees}, set()
    async with keeper.holding():
        for lease in await keeper.take(trees):
            tree = as_read[lease.root]
            # Another tree of that name may have come to the same epoch.
            if (await keeper.services.store.inbox(lease.root)).tree.number == tree.number:
                with suppress(LeaseLost):
                    await keeper.write(Erase(lease, tree.inputs))
                    erased.add(lease.root)
    return erased


async def prune(
    keeper: Keeper,
    viewer: str | None,
    older_than: timedelta,
    dry_run: bool,
    report: Callable[[SessionInfo], object],
) -> int:
    """Erase what has been finished and silent for so long, a page at a time, and count it."""
    services = keeper.services
    store, count, after = services.store, 0, 0
    cutoff_ms = services.host.now_ms() - older_than // timedelta(milliseconds=1)
    await services.journal.wait_settled()  # A run that has just ended is yet to give its tree up.
    await services.owners.others()
    while page := await store.sessions(viewer, after=after, limit=listing.SESSIONS_PER_READ):
        after = page[-1].tree.number
        old = await _prunable(services, viewer, [e for e in page if e.updated_ms <= cutoff_ms])
        if not dry_run:
            erased = await _erase(keeper, list(old))
            old = {tree: info for tree, info in old.items() if tree.root in erased}
        count += len(old)
        for info in old.values():
            report(info)
    return count


async def _prunable(
    services: Services, viewer: str | None, old: list[Listing]
) -> dict[Tree, SessionInfo]:
    if not old:
        return {}
    # Deleting one with a call in doubt would take the question away from whoever must answer it.
    in_doubt = {each.run.root for each in await services.store.doubts(viewer)}
    free = [each for each in old if each.tree.owner is None and each.tree.root not in in_doubt]
    infos = await listing.describe(services.store, services.host, free)
    return {
        each.tree: info
        for each, info in zip(free, infos, strict=True)
        if info.state in ("finished", "incomplete")
    }
