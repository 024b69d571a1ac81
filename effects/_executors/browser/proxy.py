"""The SOCKS5 proxy (RFC 1928) through which one browser context makes every connection.

It sees what playwright's routing does not: redirects, WebSockets, workers and preconnects. SOCKS
names a host for each connection and then carries plain bytes, so there is no HTTP to misread.
Nor can a page speak it, so a page that is allowed loopback cannot use another context's proxy.
"""

from contextlib import suppress
from ipaddress import ip_address

import trio

from greenroom.effects._executors.network.gate import Gate
from greenroom.effects._requests.hosts import canonical_host
from greenroom.effects._tools.errors import Blocked, ToolError

MAX_CONNECTIONS = 128

_MAX_FAILURES = 64
_HANDSHAKE_SECONDS = 10
_RETRY_ACCEPT_SECONDS = 0.1

_VERSION = b"\x05"
_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT = b"\x05\x01\x00"
_NAME = 3
_ADDRESS_LENGTHS = {1: 4, 4: 16}
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_REFUSED = b"\x05\x02\x00\x01" + bytes(6)


class Proxy:
    """Passes connections through `gate`. `failures` has the latest that it could not make."""

    def __init__(self, gate: Gate) -> None:
        self.failures: dict[tuple[str, int], ToolError] = {}
        self._gate = gate
        self._places = trio.Semaphore(MAX_CONNECTIONS)

    async def serve(self, listener: trio.SocketListener) -> None:
        """Serve until cancelled, which cuts every connection."""
        async with trio.open_nursery() as nursery:
            while True:
                await self._places.acquire()
                nursery.start_soon(self._attend, await _accept(listener))

    async def _attend(self, browser: trio.SocketStream) -> None:
        try:
            with browser.socket, suppress(trio.BrokenResourceError, trio.TooSlowError, ValueError):
                with trio.fail_after(_HANDSHAKE_SECONDS):
                    host, port = await _read_destination(browser)
                await self._tunnel(browser, host, port)
        finally:
            self._places.release()

    async def _tunnel(self, browser: trio.SocketStream, host: str, port: int) -> None:
        try:
            server = await self._connect(host, port)
        except ToolError as failure:
            self.failures[host, port] = failure.with_traceback(None)
            if len(self.failures) > _MAX_FAILURES:
                del self.failures[next(iter(self.failures))]
            await browser.send_all(_REFUSED)
            return
        with server.socket:
            await browser.send_all(_GRANTED)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_relay, browser, server, nursery.cancel_scope)
                nursery.start_soon(_relay, server, browser, nursery.cancel_scope)

    async def _connect(self, host: str, port: int) -> trio.SocketStream:
        try:
            canonical = canonical_host(host)
        except ValueError:
            raise Blocked("the host is malformed.") from None
        return await self._gate.connect(canonical, port)


async def _accept(listener: trio.SocketListener) -> trio.SocketStream:
    while True:
        try:
            return await listener.accept()
        except OSError:
            # Out of file descriptors, which must not cost every other run its browser.
            await trio.sleep(_RETRY_ACCEPT_SECONDS)


async def _read_destination(browser: trio.SocketStream) -> tuple[str, int]:
    """Raises ValueError for anything but a request to connect over TCP."""
    if await _read(browser, 1) != _VERSION:
        raise ValueError("not SOCKS5")
    await _read_counted(browser)  # The ways in which it could authenticate.
    await browser.send_all(_NO_AUTHENTICATION)
    if await _read(browser, len(_CONNECT)) != _CONNECT:
        raise ValueError("not a request to connect")
    (kind,) = await _read(browser, 1)
    if kind == _NAME:
        host = (await _read_counted(browser)).decode("ascii")
    else:
        host = str(ip_address(await _read(browser, _ADDRESS_LENGTHS.get(kind, 0))))
    return host, int.from_bytes(await _read(browser, 2))


async def _read_counted(stream: trio.SocketStream) -> bytes:
    (count,) = await _read(stream, 1)
    return await _read(stream, count)


async def _read(stream: trio.SocketStream, count: int) -> bytes:
    received = b""
    while len(received) < count:
        if not (more := await stream.receive_some(count - len(received))):
            raise trio.BrokenResourceError
        received += more
    return received


async def _relay(
    source: trio.SocketStream, sink: trio.SocketStream, tunnel: trio.CancelScope
) -> None:
    with suppress(trio.BrokenResourceError):
        async for data in source:
            await sink.send_all(data)
    # A browser has no use for a connection that is half closed.
    tunnel.cancel()
