"""What handles ask of a core about stored sessions."""

import inspect
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from greenroom.actors._inputs import checked_label
from greenroom.actors._past import deleting, forking, listing
from greenroom.actors._past.exports.importing import import_tree
from greenroom.actors._past.exports.reading import Reader
from greenroom.actors._past.exports.writing import Exporter
from greenroom.actors._past.keeper import Keeper
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._runtime import following
from greenroom.actors._runtime.core import CLEANUP_SECONDS, Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.pages import Pages
from greenroom.effects._stores.records import SessionKey
from greenroom.effects._stores.writes import Cancel
from greenroom.kernel import CancelReason
from greenroom.supervision import cleanup_scope

MAX_IMPORT_BYTES = 256 * 1024 * 1024


def key_of(tenant: str | None, id: str) -> SessionKey:
    """The key of the session that a caller names."""
    return SessionKey(tenant, checked_label("id", id))


def sessions(link: Link, viewer: str | None) -> Pages[SessionInfo]:
    """The root sessions, oldest first."""
    after = 0

    async def next_page(core: Core) -> list[SessionInfo]:
        nonlocal after
        store = core.services.store
        page = await store.sessions(viewer, after=after, limit=listing.SESSIONS_PER_READ)
        described = await listing.describe(store, core.services.host, page)
        after = page[-1].tree.number if page else after
        return described

    return Pages(link, next_page)


def export(link: Link, root: SessionKey) -> Pages[bytes]:
    """The lines of a tree."""
    exporter = Exporter(root)
    return Pages(link, lambda core: exporter.next_page(core.services.store))


async def fork(core: Core, source: SessionKey, turn: int | None, into: str | None) -> SessionKey:
    """Make the fork, and give its key."""
    key = key_of(source.tenant, core.services.host.new_id("session") if into is None else into)
    await forking.fork(_keeper(core), source, key, turn)
    return key


async def import_(core: Core, viewer: str | None, reader: Reader) -> SessionInfo:
    """Store a tree, and let this runtime adopt it if `resume` has asked for such."""
    services = core.services
    root = await import_tree(_keeper(core), viewer, reader)
    services.bells.announce(root, approval=True)
    # It is stored for good by now, so a cancel must not pass for one that left nothing.
    with cleanup_scope(CLEANUP_SECONDS):
        if found := await listing.find(services.store, root):
            return (await listing.describe(services.store, services.host, [found]))[0]
    raise listing.not_found(root)


async def store_cancels(core: Core, run_ids: list[str]) -> None:
    """Cancel the runs of a queue from its back, so that none begins as the one ahead ends."""
    for run_id in reversed(run_ids):
        await core.services.journal.submit(Cancel(run_id, CancelReason.USER)).wait()


async def delete(core: Core, root: SessionKey, cancel: bool) -> None:
    """Erase a tree."""
    canceller = partial(following.wait, core, cancel=CancelReason.USER) if cancel else None
    await deleting.delete(_keeper(core), root, canceller)
    core.services.post.courier.forget(root)


async def prune(
    core: Core,
    viewer: str | None,
    older_than: timedelta,
    dry_run: bool,
    report: Callable[[SessionInfo], object] | None,
) -> int:
    """Erase the old trees."""
    if not isinstance(older_than, timedelta):
        raise TypeError(f"older_than={older_than!r}: give a timedelta, as in timedelta(days=30).")
    if older_than < timedelta(0):
        raise ValueError(f"older_than={older_than!r}: give an age from 0 up.")
    if report is not None and (not callable(report) or inspect.iscoroutinefunction(report)):
        raise TypeError("report= takes a plain function, such as print.")

    def note(info: SessionInfo) -> None:
        if not dry_run:
            core.services.post.courier.forget(SessionKey(info.tenant, info.id))
        if report is not None:
            report(info)

    return await deleting.prune(_keeper(core), viewer, older_than, dry_run, note)


def _keeper(core: Core) -> Keeper:
    return Keeper(core.services, on_release=core.steward.visit_soon)
