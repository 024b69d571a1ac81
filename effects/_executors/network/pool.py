"""The connections that a runtime keeps open between requests."""

import ssl
from contextlib import suppress

import httpx2
import trio
from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.network.connection import Connection, Incoming, NoAnswer, Outgoing
from greenroom.effects._executors.network.gate import Gate
from greenroom.effects._executors.network.urls import Origin
from greenroom.effects._harness.backends import Backend
from greenroom.effects._host import Host
from greenroom.effects._tools.errors import InDoubt
from greenroom.supervision import FairLimiter

MAX_IN_USE = 256
MAX_IDLE = 64
IDLE_SECONDS = 30


@frozen
class _Route:
    """What two requests must have in common to share a connection."""

    tenant: str | None
    origin: Origin
    may_be_private: bool


@frozen
class _Idle:
    route: _Route
    expires_at: float


class ConnectionPool(Backend):
    """Sends requests. It keeps connections and nothing else: no cookies, and no cache."""

    name = "http connections"

    def __init__(self, host: Host) -> None:
        self._host = host
        self._in_use = FairLimiter(MAX_IN_USE, share=MAX_IN_USE // 2)
        self._idle: dict[Connection, _Idle] = {}  # Oldest first.
        self._has_idle = trio.Event()
        self._is_closed = False
        self._loading = trio.Lock()
        self._tls: ssl.SSLContext | None = None

    async def serve(self) -> None:
        """Close each connection that has been idle too long, and all of them when cancelled."""
        self._is_closed = False
        try:
            while True:
                await self._has_idle.wait()
                await self._expire_all()
                self._has_idle = trio.Event()
        finally:
            self._is_closed = True
            while self._idle:
                self._close_oldest()

    async def send(
        self, request: Outgoing, gate: Gate, *, tenant: str | None, max_bytes: int
    ) -> Incoming:
        """One exchange. Raises `InDoubt`, or else a `ToolError` by which nothing happened."""
        origin = request.url.origin
        gate.check(origin.host, origin.port)
        route = _Route(tenant, origin, gate.may_be_private(origin.host, origin.port))
        async with self._in_use.permit(tenant):
            # A server may close an idle connection just as it is used. A read can then be sent
            # again, but a change would be in doubt, so it gets a new connection.
            if not request.changes_things and (kept := self._take(route)):
                with suppress(NoAnswer):
                    return await self._exchange(kept, route, request, max_bytes)
            connection = await self._open(origin, gate)
            try:
                return await self._exchange(connection, route, request, max_bytes)
            except NoAnswer as fault:
                message = f"the {request.method} was sent to {origin}, but {fault}."
                if request.changes_things:
                    raise InDoubt(f"{message} It may or may not have taken effect.") from None
                raise failure(message) from None

    async def _exchange(
        self, connection: Connection, route: _Route, request: Outgoing, max_bytes: int
    ) -> Incoming:
        try:
            response = await connection.exchange(request, max_bytes)
        except BaseException:
            connection.close()
            raise
        self._keep(connection, route)
        return response

    def _keep(self, connection: Connection, route: _Route) -> None:
        if self._is_closed or not connection.is_reusable:
            connection.close()
            return
        self._idle[connection] = _Idle(route, trio.current_time() + IDLE_SECONDS)
        self._has_idle.set()
        if len(self._idle) > MAX_IDLE:
            self._close_oldest()

    def _take(self, route: _Route) -> Connection | None:
        for connection in [each for each, idle in self._idle.items() if idle.route == route]:
            del self._idle[connection]
            if connection.is_reusable:
                return connection
            connection.close()
        return None

    async def _expire_all(self) -> None:
        while oldest := next(iter(self._idle.values()), None):
            if oldest.expires_at <= trio.current_time():
                self._close_oldest()
            else:
                await trio.sleep_until(oldest.expires_at)

    def _close_oldest(self) -> None:
        connection = next(iter(self._idle))
        del self._idle[connection]
        connection.close()

    async def _open(self, origin: Origin, gate: Gate) -> Connection:
        tls = await self._load_tls() if origin.scheme == "https" else None
        stream = await gate.connect(origin.host, origin.port)
        if tls is None:
            return Connection(stream, stream.socket)
        try:
            return Connection(await _secure(stream, tls, origin), stream.socket)
        except BaseException:
            stream.socket.close()
            raise

    async def _load_tls(self) -> ssl.SSLContext:
        async with self._loading:
            try:
                self._tls = self._tls or await self._host.call_blocking(httpx2.create_ssl_context)
            except OSError:
                message = "cannot read the certificates. Check SSL_CERT_FILE and SSL_CERT_DIR."
                raise failure(message) from None
            return self._tls


async def _secure(
    stream: trio.SocketStream, tls: ssl.SSLContext, origin: Origin
) -> trio.abc.Stream:
    secured = trio.SSLStream(stream, tls, server_hostname=origin.host, https_compatible=True)
    try:
        await secured.do_handshake()
    except trio.BrokenResourceError as error:
        reason = getattr(error.__cause__, "verify_message", "the TLS handshake failed")
        raise failure(f"cannot connect to {origin} ({reason}).") from None
    return secured
