"""Reading conversations, signalling them and deleting them."""

import msgspec
from attrs import evolve

from greenroom._http.errors import HttpError, refusing_bad_values
from greenroom._server import shapes
from greenroom._server.exchange import Exchange
from greenroom._server.receipts import once
from greenroom._server.showing import page_of, shown_message, shown_run
from greenroom.actors._past import listing
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._runtime import operations
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.browsing import SessionQuery
from greenroom.effects._stores.records import SessionKey


async def list_sessions(exchange: Exchange, query: shapes.PageQuery) -> shapes.Page[shapes.Session]:
    """The caller's conversations, newest first."""
    return await exchange.runtime._link.call(_newest, exchange.runtime.tenant, query)


async def get_session(exchange: Exchange, _: None) -> shapes.Session:
    """Where a conversation stands."""
    return _shown(await _find(exchange))


async def list_messages(exchange: Exchange, query: shapes.PageQuery) -> shapes.Page[shapes.Message]:
    """The history of a conversation, oldest first."""
    await _find(exchange)
    page = page_of(await exchange.runtime._link.call(operations.history, _key(exchange)), query)
    return shapes.Page([shown_message(message) for message in page.items], page.next)


async def list_runs(exchange: Exchange, query: shapes.PageQuery) -> shapes.Page[shapes.Run]:
    """The runs of a conversation, oldest first, without those of sub-agents."""
    await _find(exchange)
    page = page_of(await exchange.runtime._link.call(_run_ids, _key(exchange)), query)
    runs = [await exchange.runtime.get_run(id) for id in page.items]
    return shapes.Page([shown_run(run, await run.status()) for run in runs], page.next)


async def send_signal(exchange: Exchange, new: shapes.NewSignal) -> shapes.Receipt:
    """Tell the model of a conversation something, during a run or between runs."""

    async def send(token: str | None) -> str:
        session = exchange.session((await _find(exchange)).agent, exchange.id)
        options = msgspec.structs.asdict(new)
        options["dedupe_key"] = new.dedupe_key or token
        with refusing_bad_values():
            return await session.signal(**options)

    return shapes.Receipt(await once(exchange, "signal", send))


async def delete_session(exchange: Exchange, _: None) -> shapes.Receipt:
    """Remove a finished conversation for good. Only an operator may, since its ledger goes too."""
    if not exchange.identity._is_operator:
        raise HttpError(403, "not_an_operator", "Only an operator may delete a session.")

    async def delete(token: str | None) -> str:
        await _find(exchange)
        await exchange.runtime.delete_session(exchange.id)
        return exchange.id

    return shapes.Receipt(await once(exchange, "delete", delete))


def _key(exchange: Exchange) -> SessionKey:
    return SessionKey(exchange.runtime.tenant, exchange.id)


async def _find(exchange: Exchange) -> SessionInfo:
    return await exchange.runtime._link.call(_describe, _key(exchange))


def _shown(info: SessionInfo) -> shapes.Session:
    return msgspec.convert(info, shapes.Session, from_attributes=True)


async def _describe(core: Core, key: SessionKey) -> SessionInfo:
    store = core.services.store
    if (found := await listing.find(store, key)) is None:
        raise listing.not_found(key)
    return (await listing.describe(store, core.services.host, [found]))[0]


async def _newest(
    core: Core, viewer: str | None, query: shapes.PageQuery
) -> shapes.Page[shapes.Session]:
    store, wanted = core.services.store, SessionQuery()
    if query.cursor is not None:
        wanted = evolve(wanted, before=query.cursor)
    found = await store.find_sessions(viewer, wanted, limit=query.limit + 1)
    page = found[: query.limit]
    described = await listing.describe(store, core.services.host, page)
    cursor = str(page[-1].tree.number) if len(found) > len(page) else None
    return shapes.Page([_shown(info) for info in described], cursor)


async def _run_ids(core: Core, key: SessionKey) -> list[str]:
    requests = (run.request for run in await core.services.store.runs(key))
    return [request.id for request in requests if request.parent_id is None]
