"""Web servers on loopback, and a resolver that knows no other address."""

import socket
from contextlib import suppress
from dataclasses import dataclass

import h11
import pytest
import trio


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes


class Site:
    """Answers each path from `routes`: bytes to send, or `async fn(stream)` that then hangs up."""

    def __init__(self, port, tls):
        self.port = port
        self.host = f"127.0.0.1:{port}"
        self.url = f"http://{self.host}"
        self.routes = {}
        self.seen = []
        self.connections = 0
        self.open = 0
        self._tls = tls
        self._changed = trio.Event()

    def page(self, path, body="", *, status=200, type="text/html; charset=utf-8", **headers):
        body = body.encode() if isinstance(body, str) else body
        headers = {"content_type": type, "content_length": len(body), **headers}
        lines = [
            f"{name.replace('_', '-')}: {each}\r\n" for name, each in headers.items() if each != ""
        ]
        self.routes[path] = f"HTTP/1.1 {status} Said\r\n{''.join(lines)}\r\n".encode() + body
        return self.url + path

    def redirect(self, path, location, status=302):
        return self.page(path, status=status, location=location)

    def stall(self, path):
        """Never answer, and hang up only when the client has."""

        async def wait_for_the_client(stream):
            async for _ in stream:
                pass

        self.routes[path] = wait_for_the_client
        return self.url + path

    def hang_up(self, path, after=b""):
        self.routes[path] = lambda stream: stream.send_all(after)
        return self.url + path

    @property
    def targets(self):
        return [each.target for each in self.seen if each.target != "/favicon.ico"]

    async def until(self, condition):
        while not condition():
            await self._changed.wait()

    async def serve(self, stream):
        self.connections += 1
        self.open += 1
        try:
            with stream.socket, suppress(trio.BrokenResourceError, h11.RemoteProtocolError):
                if self._tls:
                    stream = trio.SSLStream(stream, self._tls, server_side=True)
                while await self._answer(stream):
                    pass
        finally:
            self.open -= 1
            self._announce()

    async def _answer(self, stream):
        http, body = h11.Connection(h11.SERVER), b""
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(await stream.receive_some())
            elif isinstance(event, h11.Request):
                head = event
            elif isinstance(event, h11.Data):
                body += event.data
            else:
                return False
        headers = {name.decode(): value.decode() for name, value in head.headers}
        self.seen.append(Seen(head.method.decode(), head.target.decode(), headers, body))
        self._announce()
        missing = b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"
        route = self.routes.get(head.target.decode().partition("?")[0], missing)
        await (route(stream) if callable(route) else stream.send_all(route))
        return not callable(route)

    def _announce(self):
        self._changed.set()
        self._changed = trio.Event()


class Resolver(trio.abc.HostnameResolver):
    """Knows `names`, each with a list of loopback addresses, and records what it is `asked`."""

    def __init__(self):
        self.names = {}
        self.asked = []

    async def getaddrinfo(self, host, port, family=0, type=0, proto=0, flags=0):
        name = host.decode()
        if name != "127.0.0.1":
            self.asked.append(name)
        addresses = {"127.0.0.1": ["127.0.0.1"], **self.names}.get(name)
        if not addresses:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (each, port)) for each in addresses]

    async def getnameinfo(self, sockaddr, flags):
        raise NotImplementedError


@pytest.fixture
async def resolver():
    resolver = Resolver()
    trio.socket.set_custom_hostname_resolver(resolver)
    return resolver


@pytest.fixture
async def new_site(nursery, resolver):
    async def new_site(tls=None):
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        site = Site(listeners[0].socket.getsockname()[1], tls)
        await nursery.start(trio.serve_listeners, site.serve, listeners)
        return site

    return new_site


@pytest.fixture
async def site(new_site):
    return await new_site()


@pytest.fixture
async def outsider(new_site):
    """A server that is on no list. The test fails if anything connects to it."""
    outsider = await new_site()
    yield outsider
    assert outsider.connections == 0
