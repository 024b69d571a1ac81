"""Messages to and from a server over streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import httpx2
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client

from greenroom.effects._executors.mcp.addresses import Endpoint
from greenroom.effects._executors.mcp.settings import MAX_MESSAGE_BYTES, Settings
from greenroom.effects._host import Host
from greenroom.effects._models.connections import proxy_for

_CONNECT_SECONDS = 10
# The SDK keeps reading the reply to a cancelled call, which some servers never end.
_SILENCE_SECONDS = 300
# Many servers hang up after 5 idle seconds, and a call sent just then would be in doubt.
_IDLE_SECONDS = 2

_ADVICE = {
    401: "Give a valid key in headers",
    403: "Check the key in headers, and what it may do",
    404: "Check the URL's path, which often ends in /mcp",
    405: "Check the URL: it must talk streamable HTTP, not the older SSE transport",
}


@asynccontextmanager
async def open_http(endpoint: Endpoint, settings: Settings, host: Host) -> AsyncIterator[Transport]:
    """A transport on which a network error fails only the request that met it."""
    # Reading the certificates is too slow for the event loop.
    transport = await host.call_blocking(partial(_Transport, endpoint.url))
    async with httpx2.AsyncClient(
        transport=transport,
        headers=[*endpoint.headers, ("accept-encoding", "identity")],
        timeout=httpx2.Timeout(
            settings.timeout + _SILENCE_SECONDS,
            connect=min(_CONNECT_SECONDS, settings.connect_timeout),
        ),
    ) as client:
        yield streamable_http_client(
            endpoint.url,
            http_client=client,
            max_sse_event_size=None,
            keep_open_on_network_error=True,
        )


def never_left(error: BaseException | None) -> bool:
    """Whether this error shows that a message was not sent. A GET only resumes a reply."""
    while_connecting = (httpx2.ConnectError, httpx2.ConnectTimeout)
    return isinstance(error, while_connecting) and error.request.method == "POST"


class _Transport(httpx2.AsyncHTTPTransport):
    """Bounds every body, and keeps the status of a refusal, which the SDK would drop."""

    def __init__(self, url: str) -> None:
        # The calls are limited already, and a second limit could starve their cancellations.
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=_IDLE_SECONDS)
        super().__init__(proxy=proxy_for(url), limits=limits)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET":
            # It waits for notifications, which may be days apart.
            request.extensions["timeout"] = {**request.extensions["timeout"], "read": None}
        response = await super().handle_async_request(request)
        if response.headers.get("content-encoding", "").lower() not in ("", "identity"):
            # Its size could not be bounded, since it would be unpacked only after it is counted.
            await response.aclose()
            raise httpx2.ReadError("a compressed reply, which was not asked for", request=request)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream)
        if not response.is_error:
            return response
        try:
            body = await response.aread()
        finally:
            await response.aclose()
        return response if b'"jsonrpc"' in body else _as_message(response.status_code)


def _as_message(status: int) -> httpx2.Response:
    """A JSON-RPC error whose code is the HTTP status."""
    text = f"HTTP {status} {httpx2.codes.get_reason_phrase(status)}".strip()
    error = {"code": status, "message": f"{text}. {_ADVICE[status]}" if status in _ADVICE else text}
    return httpx2.Response(status, json={"jsonrpc": "2.0", "id": None, "error": error})


class _Bounded(httpx2.AsyncByteStream):
    """A body that breaks off at the limit."""

    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body
        self._chunks = aiter(body)
        self._room = MAX_MESSAGE_BYTES

    def __aiter__(self) -> "_Bounded":
        return self

    async def __anext__(self) -> bytes:
        chunk = await anext(self._chunks)
        self._room -= len(chunk)
        if self._room < 0:
            raise httpx2.ReadError(f"a reply of more than {MAX_MESSAGE_BYTES:,} bytes")
        return chunk

    async def aclose(self) -> None:
        await self._body.aclose()
