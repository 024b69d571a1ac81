"""Runs the checks."""

from collections.abc import Awaitable, Callable

from greenroom.effects._bridge.entries import bridged
from greenroom.effects._host import Host
from greenroom.effects._stores.contract import (
    batches,
    browsing,
    budgets,
    erasing,
    inputs,
    keys,
    leases,
    listings,
    memories,
    posts,
    steps,
    topics,
    values,
)
from greenroom.effects._stores.routed import routed
from greenroom.effects._stores.store import Store
from greenroom.supervision import cleanup_scope

_CLOSE_SECONDS = 30
_SUBJECTS = (
    leases,
    steps,
    values,
    inputs,
    posts,
    topics,
    budgets,
    keys,
    listings,
    browsing,
    erasing,
    batches,
)
_CHECKS: dict[str, Callable[[Store], Awaitable[None]]] = {
    name: check
    for module in _SUBJECTS
    for name, check in vars(module).items()
    if name.startswith("check_")
} | memories.CHECKS


@bridged
async def check_store(open_empty: Callable[[], Awaitable[Store]]) -> None:
    """Check that a store does what a runtime relies on. Call it from any async test.

    Each check calls `open_empty` for a store with nothing in it, and closes that afterwards.
    Raises an `ExceptionGroup` with an error for each check that failed, and its name in a note.
    It does not check that a commit survives a crash, or that processes can write side by side.
    """
    failures, host = [], Host()
    for name, check in _CHECKS.items():
        store = routed(await host.call(open_empty), host)
        try:
            if await store.sessions(None, after=0, limit=1) or await store.owners():
                raise ValueError(
                    "open_empty gave a store that is in use. Give a new one each time."
                )
            try:
                await check(store)
            except Exception as failure:
                failure.add_note(f"In {name}")
                failures.append(failure)
        finally:
            with cleanup_scope(_CLOSE_SECONDS):
                await store.aclose()
    if failures:
        raise ExceptionGroup(f"The store failed {len(failures)} of {len(_CHECKS)} checks", failures)
