"""HTTP connections to one endpoint, kept open between requests."""

import ipaddress
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import urlsplit

import trio
from attrs import frozen

from greenroom.effects._models.errors import ModelError
from greenroom.kernel import FailureKind

if TYPE_CHECKING:
    from httpx2 import AsyncHTTPTransport

CONNECT_SECONDS = 15
# A model on a CPU can take minutes to reach its first token.
SILENCE_SECONDS = 600
_IDLE_SECONDS = 30
_TIMEOUTS = {"connect": CONNECT_SECONDS, "read": SILENCE_SECONDS, "write": SILENCE_SECONDS}


@frozen
class Response:
    """An HTTP response whose body is still to be read."""

    status: int
    headers: Mapping[str, str]
    _chunks: AsyncIterator[bytes]

    async def receive_some(self) -> bytes:
        """The next part of the body, or b"" at its end. Raises `ModelError`."""
        try:
            async for chunk in self._chunks:
                if chunk:
                    return chunk
        except Exception as error:
            _raise_as_model_error(error, "the reply broke off")
        return b""


class Connections:
    """The connections of one runtime to one endpoint. The caller limits how many are in use.

    An httpx2 pool scans all of its connections for every request, so each connection has a
    transport to itself. Bare transports also keep no cookies, follow no redirects and log no URLs.
    """

    def __init__(self) -> None:
        self._loading = trio.Lock()
        self._new_transport: Callable[[], AsyncHTTPTransport] | None = None
        self._idle: list[AsyncHTTPTransport] = []
        self._closed = False

    @asynccontextmanager
    async def post(
        self, url: str, *, headers: Mapping[str, str], body: bytes
    ) -> AsyncIterator[Response]:
        """Send a request. The connection is kept if the body is read to its end.

        Raises `ModelError` if the server cannot be reached or falls silent.
        """
        async with self._borrow(url) as transport:
            import httpx2

            try:
                request = httpx2.Request(
                    "POST", url, headers=headers, content=body, extensions={"timeout": _TIMEOUTS}
                )
                response = await transport.handle_async_request(request)
            except Exception as error:
                _raise_as_model_error(error, "the request got no answer")
            async with _unwinding(response.aiter_raw()) as raw:
                if "content-encoding" not in response.headers:
                    yield Response(response.status_code, response.headers, raw)
                    return
                # For a server that compresses though it was asked not to.
                decoder = httpx2.Response(200, headers=response.headers, content=_Borrowed(raw))
                async with aclosing(decoder.aiter_bytes()) as chunks:
                    yield Response(response.status_code, response.headers, chunks)

    async def aclose(self) -> None:
        """Close the idle connections now, and those in use when their requests end."""
        self._closed = True
        while self._idle:
            await self._idle.pop().aclose()

    @asynccontextmanager
    async def _borrow(self, url: str) -> AsyncIterator["AsyncHTTPTransport"]:
        transport = self._idle.pop() if self._idle else await self._open(url)
        try:
            yield transport
        except BaseException:
            # Cancelled at the wrong moment, a connection is left neither usable nor closed.
            await transport.aclose()
            raise
        if self._closed:
            await transport.aclose()
        else:
            self._idle.append(transport)

    async def _open(self, url: str) -> "AsyncHTTPTransport":
        async with self._loading:
            if self._new_transport is None:
                self._new_transport = await trio.to_thread.run_sync(
                    _load_transport_factory, url, abandon_on_cancel=True
                )
        return self._new_transport()


@asynccontextmanager
async def _unwinding(body: AsyncIterator[bytes]) -> AsyncIterator[AsyncIterator[bytes]]:
    """Like `aclosing`, which would leave httpx2's inner generators to the garbage collector.

    A cancelled read unwinds them all, and releases the connection.
    """
    import httpx2

    try:
        yield body
    finally:
        with trio.CancelScope() as scope, suppress(httpx2.HTTPError, OSError):
            scope.cancel()
            async for _ in body:
                pass


@frozen
class _Borrowed:
    """A body that its reader cannot close."""

    _body: AsyncIterator[bytes]

    def __aiter__(self) -> "_Borrowed":
        return self

    async def __anext__(self) -> bytes:
        return await anext(self._body)


def _load_transport_factory(url: str) -> Callable[[], "AsyncHTTPTransport"]:
    """Import httpx2 and read the certificates, which is too slow for the event loop."""
    import httpx2

    try:
        factory = partial(
            httpx2.AsyncHTTPTransport,
            verify=httpx2.create_ssl_context(),
            proxy=proxy_for(url),
            limits=httpx2.Limits(max_connections=1, keepalive_expiry=_IDLE_SECONDS),
        )
        factory()  # Bad settings show here, and the remaining imports happen here.
    except OSError as error:
        raise ModelError(
            f"cannot read the certificates ({error}). Check SSL_CERT_FILE and SSL_CERT_DIR.",
            kind=FailureKind.INTERNAL,
        ) from None
    except (ValueError, ImportError, httpx2.InvalidURL):
        raise ModelError(
            "cannot use the proxy. Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY; "
            "a SOCKS proxy needs the socksio package.",
            kind=FailureKind.INTERNAL,
        ) from None
    return factory


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names for `url`. This machine is always reached directly."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if _is_this_machine(parts.hostname or ""):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _raise_as_model_error(error: Exception, what_happened: str) -> NoReturn:
    """One that is not the network's is raised as it is."""
    import httpx2

    match error:
        case httpx2.InvalidURL():
            raise ModelError("this is not a usable URL.", kind=FailureKind.BAD_REQUEST) from None
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            reason = _reason(error) or "no answer"
            raise ModelError(
                f"cannot connect ({reason}). Check the URL, and that the server is running.",
                kind=FailureKind.CONNECTION,
            ) from error
        case httpx2.TimeoutException():
            raise ModelError(
                f"the server was silent for {SILENCE_SECONDS} seconds.", kind=FailureKind.TIMEOUT
            ) from error
        case httpx2.HTTPError() | OSError():
            reason = _reason(error) or "the connection was lost"
            raise ModelError(f"{what_happened} ({reason}).", kind=FailureKind.CONNECTION) from error
    raise error


def _reason(error: BaseException | None) -> str:
    """The first message in a chain of errors. A refused certificate is several links down."""
    while error is not None and not isinstance(error, trio.Cancelled):
        if message := str(error):
            return message
        error = error.__cause__ or error.__context__
    return ""
