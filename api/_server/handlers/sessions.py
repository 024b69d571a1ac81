"""Reading conversations, signalling them and deleting them."""

import msgspec

from greenroom._http.errors import HttpError, refusing_bad_values
from greenroom._http.paging import newest_sessions
from greenroom._server import shapes
from greenroom._server.exchange import Exchange
from greenroom._server.receipts import once
from greenroom._server.showing import page_of, shown_message, shown_run
from greenroom.actors._past import listing
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.browsing import SessionQuery
from greenroom.effects._stores.records import NEVER, SessionKey
from greenroom.kernel import Message


async def list_sessions(exchange: Exchange, query: shapes.PageQuery) -> shapes.Page[shapes.Session]:
    """The caller's conversations, newest first."""
    runtime = exchange.runtime
    wanted = SessionQuery(before=NEVER if query.cursor is None else query.cursor)
    part = await runtime._link.call(newest_sessions, runtime.tenant, wanted, query.limit)
    return page_of([_shown(info) for info in part.items], part.next)


async def get_session(exchange: Exchange, _: None) -> shapes.Session:
    """Where a conversation stands."""
    return _shown(await _find(exchange))


async def list_messages(exchange: Exchange, query: shapes.PageQuery) -> shapes.Page[shapes.Message]:
    """The history of a conversation, oldest first."""
    positions, next = _stretch(query, (await _find(exchange)).message_count)
    messages = await exchange.runtime._link.call(_messages, _key(exchange), positions)
    return page_of([shown_message(message) for message in messages], next)


async def list_runs(exchange: Exchange, query: shapes.PageQuery) -> shapes.Page[shapes.Run]:
    """The runs of a conversation, oldest first, without those of sub-agents."""
    await _find(exchange)
    ids = await exchange.runtime._link.call(_run_ids, _key(exchange))
    positions, next = _stretch(query, len(ids))
    runs = [await exchange.runtime.get_run(ids[position]) for position in positions]
    return page_of([shown_run(run, await run.status()) for run in runs], next)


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


def _stretch(query: shapes.PageQuery, length: int) -> tuple[range, int | None]:
    """The positions of a page in a list that only grows at its end, and the next page's start."""
    start = query.cursor or 0
    end = start + query.limit
    return range(length)[start:end], end if end < length else None


async def _describe(core: Core, key: SessionKey) -> SessionInfo:
    return await listing.describe_one(core.services.store, core.services.host, key)


async def _messages(core: Core, key: SessionKey, positions: range) -> list[Message]:
    return await core.services.store.history(key, after=positions.start, limit=len(positions))


async def _run_ids(core: Core, key: SessionKey) -> list[str]:
    requests = (run.request for run in await core.services.store.runs(key))
    return [request.id for request in requests if request.parent_id is None]
