"""Server-sent events."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from greenroom._http.errors import HttpError, refusal_for
from greenroom._http.replies import PRIVATE
from greenroom._http.waiting import race
from greenroom.actors._runs.events import Event

MEDIA_TYPE = "text/event-stream"

_KEEP_ALIVE_SECONDS = 15
_HEADERS = {
    **PRIVATE,
    "Content-Type": f"{MEDIA_TYPE}; charset=utf-8",
    "X-Accel-Buffering": "no",  # Else nginx holds the events back.
}


class EventWriter:
    """Each write waits for the client, so nothing queues here. It raises `ClientDisconnect`."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._turn = anyio.Lock(fast_acquire=True)

    async def event(self, event: Event) -> None:
        """One of the runtime's events, under its kind and its id."""
        await self._write(f"id: {event.id}\nevent: {event.kind}\ndata: {event.to_json()}\n\n")

    async def data(self, line: str) -> None:
        """An event without a name."""
        await self._write(f"data: {line}\n\n")

    async def error(self, refusal: HttpError) -> None:
        """Why the stream ends early."""
        await self._write(f"event: error\ndata: {msgspec.json.encode(refusal.body()).decode()}\n\n")

    async def keep_alive(self) -> None:
        """Write comments for ever, so that no proxy takes a quiet stream for a dead one."""
        while True:
            await anyio.sleep(_KEEP_ALIVE_SECONDS)
            await self._write(": keep-alive\n\n")

    async def _write(self, text: str) -> None:
        async with self._turn:
            await _deliver(self._send, _body(_on_one_line(text).encode(), more=True))


class EventStream:
    """A reply whose events are written by `produce`. If that raises, the last one says why."""

    def __init__(self, produce: Callable[[EventWriter], Awaitable[object]], **headers: str) -> None:
        self._produce = produce
        self._headers = _HEADERS | headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Raises `ClientDisconnect`."""
        headers = [(name.lower().encode(), value.encode()) for name, value in self._headers.items()]
        # `produce` must begin even if the client has left, since it may have a run to cancel.
        with suppress(ClientDisconnect):
            await _deliver(send, {"type": "http.response.start", "status": 200, "headers": headers})
            # Some servers keep the headers back until there is a body.
            await _deliver(send, _body(b": open\n\n", more=True))
        writer = EventWriter(send)
        try:
            await self._produce(writer)
        except ClientDisconnect:
            raise
        except Exception as error:
            await writer.error(refusal_for(error))
        await _deliver(send, _body(b"", more=False))


async def kept_alive(writer: EventWriter, work: Callable[[], Awaitable[None]]) -> None:
    """Do `work`, with comments in its silences."""
    await race(work, writer.keep_alive)


def last_event_id(request: Request) -> int | None:
    """The id of the last event that a returning client had seen."""
    if not (text := request.headers.get("last-event-id")):
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise HttpError(400, "invalid_request", "Last-Event-ID must be the id of an event.")
    return int(text)


def _on_one_line(text: str) -> str:
    """JSON may hold three characters at which `splitlines`, and so some clients, end a line."""
    if text.isascii():
        return text
    return text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def _body(data: bytes, *, more: bool) -> Message:
    return {"type": "http.response.body", "body": data, "more_body": more}


async def _deliver(send: Send, message: Message) -> None:
    try:
        await send(message)
    except OSError:
        raise ClientDisconnect from None
