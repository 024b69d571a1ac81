"""Starting, following and cancelling runs."""

from starlette.responses import Response
from starlette.types import ASGIApp

from greenroom._http.replies import PRIVATE, json_response
from greenroom._http.waiting import until_draining, while_connected
from greenroom._server import shapes
from greenroom._server.attending import Attendance
from greenroom._server.exchange import Exchange
from greenroom._server.receipts import once
from greenroom._server.showing import shown_run
from greenroom._server.starting import images_at, start_run
from greenroom._server.streams import EventStream, EventWriter, kept_alive, last_event_id
from greenroom.actors._runs.events import Event, TextReset
from greenroom.actors._runtime.run import Run
from greenroom.actors._runtime.status import RunStatus


async def create_run(exchange: Exchange, new: shapes.NewRun) -> ASGIApp:
    """Send a message to an agent."""
    after = last_event_id(exchange.request)
    run = await start_run(
        exchange,
        new.agent,
        new.session_id,
        new.prompt,
        if_busy=new.if_busy,
        timeout=new.timeout,
        metadata=new.metadata,
        images=images_at(new.images),
        dry_run=new.dry_run,
    )
    attendance = Attendance(exchange, run, new.on_disconnect)
    match new.mode:
        case "stream":
            # Without a key this is a new run, of which the client has seen nothing.
            return _events(attendance, after if exchange.key else None)
        case "start":
            return _reply(run, await run.status())
        case "wait":
            return _reply(run, await attendance.wait(lambda: exchange.runs.wait_at_rest(run)))


async def get_run(exchange: Exchange, query: shapes.RunQuery) -> shapes.Run:
    """Where a run stands, with its outcome if it has ended."""
    run = await exchange.runtime.get_run(exchange.id)
    status = await run.status()
    if query.wait and status.state in ("queued", "running"):
        attendance = Attendance(exchange, run, "continue")
        status = await attendance.wait(lambda: exchange.runs.wait_at_rest(run))
    return shown_run(run, status)


async def watch_run(exchange: Exchange, query: shapes.EventsQuery) -> ASGIApp:
    """The events of a run, from its start or from `Last-Event-ID`, until `run_ended`."""
    run = await exchange.runtime.get_run(exchange.id)
    after = _resumed_after(exchange, query)
    if after and not await _has_more(run, after):
        # A browser comes back after any stream that ends, until it gets this.
        return Response(status_code=204, headers=PRIVATE)
    return _events(Attendance(exchange, run, query.on_disconnect), after)


async def cancel_run(exchange: Exchange, _: shapes.Nothing) -> shapes.Run:
    """End a run. The reply comes when all of it has stopped. One that has ended stays as it is."""
    run = await exchange.runtime.get_run(exchange.id)

    async def cancel(token: str | None) -> str:
        await run.cancel()
        return run.id

    await once(exchange, "cancel", cancel)
    exchange.runs.discount(run)
    return shown_run(run, await run.status())


async def watch_all(exchange: Exchange, query: shapes.FeedQuery) -> ASGIApp:
    """Every request for approval, call in doubt and ending that the caller may see, without end."""
    request = exchange.request
    notices = exchange.runtime.events(after=_resumed_after(exchange, query) or 0)

    async def produce(writer: EventWriter) -> None:
        async def relay() -> None:
            async for notice in notices:
                await writer.event(notice)

        async def relay_until_draining() -> None:
            await until_draining(request, lambda: kept_alive(writer, relay))

        await while_connected(request, relay_until_draining)

    return EventStream(produce)


def _reply(run: Run, status: RunStatus) -> Response:
    return json_response(shown_run(run, status), status=200 if status.state == "ended" else 202)


def _resumed_after(exchange: Exchange, query: shapes.FeedQuery) -> int | None:
    seen = last_event_id(exchange.request)
    return query.after if seen is None else seen


async def _has_more(run: Run, after: int) -> bool:
    if (await run.status()).state != "ended":
        return True
    return await anext(run.events(after=after), None) is not None


def _events(attendance: Attendance, after: int | None) -> EventStream:
    owes_reset = bool(after)

    async def show(writer: EventWriter, event: Event) -> None:
        nonlocal owes_reset
        # Text has no ids of its own, so a reply that was under way comes again from its start.
        if owes_reset:
            owes_reset = False
            await writer.event(TextReset(id=after or 0, run_id=event.run_id))
        await writer.event(event)

    return attendance.stream(show, after=after or 0)
