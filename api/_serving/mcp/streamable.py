"""MCP's streamable HTTP. Nothing outlives a request, so a server needs no sticky sessions."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import anyio
import msgspec
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from greenroom._http.bodies import read_body
from greenroom._http.identity import Identity
from greenroom._serving.mcp.server import mcp_server
from greenroom._serving.service import ToolService


class _Params(msgspec.Struct, rename="camel"):
    request_id: int | str | None = None


class _Envelope(msgspec.Struct):
    """As much of a message as it takes to pair a cancel with its request."""

    method: str = ""
    id: int | str | None = None
    params: _Params | None = None


class _RequestKey(NamedTuple):
    caller: Identity
    session: str
    id: int | str | None


class StreamableHttp:
    """Gives each request a stateless SDK server that knows who is calling.

    A client of 2026-07-28 or later cancels by hanging up. An earlier one posts a notification,
    which a stateless server would drop. So each of those is given a session id, whose only use is
    to tell its requests from another client's.
    """

    def __init__(self, service: ToolService) -> None:
        self._service = service
        self._cancels: dict[_RequestKey, anyio.Event] = {}

    async def exchange(self, caller: Identity, request: Request) -> ASGIApp:
        """Read a request, and give what answers it. Raises `HttpError`."""
        body = await read_body(request, self._service.toolbox.max_bytes)
        self._service.runtime()  # Raises now, while there is still a status to give.
        envelope = _envelope_of(body)
        session = request.headers.get(MCP_SESSION_ID_HEADER, "")
        if envelope.method == "notifications/cancelled" and envelope.params is not None:
            key = _RequestKey(caller, session, envelope.params.request_id)
            if (cancel := self._cancels.get(key)) is not None:
                cancel.set()

        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            if envelope.method == "initialize":
                send = _naming_a_session(send)
            with self._cancellable(_RequestKey(caller, session, envelope.id)) as cancelled:
                server = mcp_server(self._service, caller, cancelled.wait)
                manager = StreamableHTTPSessionManager(server, stateless=True)
                async with manager.run():
                    await manager.handle_request(scope, _replaying(body, receive), send)

        return answer

    @contextmanager
    def _cancellable(self, key: _RequestKey) -> Iterator[anyio.Event]:
        cancelled = anyio.Event()
        if not key.session or key.id is None or key in self._cancels:
            yield cancelled
            return
        self._cancels[key] = cancelled
        try:
            yield cancelled
        finally:
            del self._cancels[key]


def _envelope_of(body: bytes) -> _Envelope:
    try:
        return msgspec.json.decode(body, type=_Envelope)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _Envelope()  # The SDK says what is wrong with it.


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _naming_a_session(send: Send) -> Send:
    async def send_with_session(message: Message) -> None:
        if message["type"] == "http.response.start":
            header = (MCP_SESSION_ID_HEADER.encode(), secrets.token_hex(16).encode())
            message = {**message, "headers": [*message["headers"], header]}
        await send(message)

    return send_with_session
