"""Opens a store for one command, with a runtime that has no agents and so runs nothing."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from greenroom._cli.failures import refusing_bad_values
from greenroom._cli.stores.location import store_url
from greenroom._cli.stores.output import waiting_for

if TYPE_CHECKING:
    from greenroom import Runtime
    from greenroom.effects._stores.store import Store

T = TypeVar("T")

THE_STORE = "the store, which may be large, locked or out of reach"

_CLOSING_SECONDS = 30.0


class Access(NamedTuple):
    """The `runtime` as the tenant sees it, and the `store` for what that does not tell."""

    runtime: "Runtime"
    store: "Store"


def with_store(
    store: str,
    tenant: str | None,
    work: Callable[[Access], Awaitable[T]],
    *,
    may_be_new: bool = False,
) -> T:
    """Do `work` on the STORE of a command."""
    url = store_url(store, may_be_new=may_be_new)

    import trio

    with refusing_bad_values():
        return trio.run(_open_and_work, url, tenant, work)


async def _open_and_work(url: str, tenant: str | None, work: Callable[[Access], Awaitable[T]]) -> T:
    from greenroom import open_runtime
    from greenroom.effects._stores.urls import open_store
    from greenroom.supervision import cleanup_scope

    with waiting_for(THE_STORE):
        store = await open_store(url)
    try:
        async with open_runtime(store=store) as runtime:
            view = runtime if tenant is None else runtime.for_tenant(tenant)
            return await work(Access(view, store))
    finally:
        with cleanup_scope(_CLOSING_SECONDS):
            await store.aclose()
