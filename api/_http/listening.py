"""Serving an ASGI app with hypercorn, on whichever library is running."""

import logging
import socket
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

import anyio
import trio
from hypercorn.config import Config
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from greenroom._http.errors import interrupted, shutting_down
from greenroom._http.lingering import serve_lingering
from greenroom._http.waiting import DRAINING, race

DRAIN_SECONDS = 10.0
_BACKLOG = 2048
_STALLED_MS = 30_000


def bind(host: str, port: int) -> socket.socket:
    """A socket that already queues connections. Port 0 takes a free one. Raises `OSError`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # hypercorn's writes have no deadline, so the system drops a client that stops reading.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALLED_MS)
    return listener


def url_of(listener: socket.socket) -> str:
    """Where it listens."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def listen(
    app: ASGIApp,
    listener: socket.socket,
    *,
    until: Callable[[], Awaitable[object]],
    drain: float = DRAIN_SECONDS,
) -> None:
    """Serve until `until` returns, then give the requests under way `drain` seconds to end.

    It takes the socket over. The app gets lifespan events.
    """
    draining = anyio.Event()

    async def begin_draining() -> None:
        await until()
        draining.set()

    async def out_of_time() -> None:
        await draining.wait()
        await anyio.sleep(drain)

    async def drained_app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif draining.is_set():
            await shutting_down().response()(scope, receive, send)
        else:
            await _serve_until(out_of_time, app, {**scope, DRAINING: draining}, receive, send)

    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.backlog = _BACKLOG
    config.graceful_timeout = drain + 1
    config.include_server_header = False
    config.errorlog = logging.getLogger("greenroom.http")
    serve = partial(_hypercorn(), shutdown_trigger=begin_draining, mode="asgi")
    # Before Python 3.13, hypercorn leaves its asyncio task marked as cancelled, so it gets its own.
    async with anyio.create_task_group() as group:
        group.start_soon(serve, drained_app, config)


async def _serve_until(
    out_of_time: Callable[[], Awaitable[None]],
    app: ASGIApp,
    scope: Scope,
    receive: Receive,
    send: Send,
) -> None:
    """A request that is cut short before its reply has begun gets a 503, not hypercorn's 500."""
    has_begun = False

    async def noting_send(message: Message) -> None:
        nonlocal has_begun
        has_begun = True
        await send(message)

    async def cut_short() -> bool:
        await out_of_time()
        return True

    async def answer() -> bool:
        await serve_lingering(app, scope, receive, noting_send)
        return False

    if await race(answer, cut_short) and not has_begun:
        await interrupted().response()(scope, receive, send)


def _hypercorn() -> Callable[..., Coroutine[Any, Any, None]]:
    if trio.lowlevel.in_trio_task():
        from hypercorn.trio import serve as serve_on_trio

        return serve_on_trio
    from hypercorn.asyncio import serve as serve_on_asyncio

    return serve_on_asyncio
