"""A loopback proxy in front of the tests' PostgreSQL server, which fails as a network does."""

from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import trio


class Proxy:
    """Connect to `url`. `interfere(data)` sees what each writer sends, and may return a mishap:

    "drop" hangs up in its place, "lose answer" hangs up once the server has answered it, and a
    number passes on that many bytes and then nothing more.
    """

    def __init__(self, url, port):
        self._server_port = urlsplit(url).port
        self.url = url.replace(f":{self._server_port}/", f":{port}/")
        self.interfere = lambda data: None
        self.mishaps = 0
        self.stalled = trio.Event()
        self._state = "up"
        self._links = set()

    def cut(self):
        """Hang up on everyone, now and until `mend`."""
        self._state = "cut"
        self._hang_up()

    def silence(self):
        """Take whatever is sent, and pass nothing on."""
        self._state = "silent"

    def mend(self):
        self._state = "up"
        self._hang_up()

    def _hang_up(self):
        for link in self._links:
            link.cancel()

    async def serve(self, client):
        if self._state == "cut":
            return
        with suppress(OSError):
            server = await trio.open_tcp_stream("127.0.0.1", self._server_port)
            async with server, trio.open_nursery() as nursery:
                link, losing = nursery.cancel_scope, trio.Event()
                self._links.add(link)
                nursery.start_soon(self._pump, link, self._ask, client, server, losing)
                nursery.start_soon(self._pump, link, self._answer, client, server, losing)

    async def _pump(self, link, direction, *ends):
        with suppress(trio.BrokenResourceError):
            await direction(*ends)
        self._links.discard(link)
        link.cancel()

    async def _ask(self, client, server, losing):
        is_writer = False
        async for data in client:
            is_writer = is_writer or b"FOR UPDATE" in data
            mishap = self.interfere(data) if is_writer else None
            self.mishaps += mishap is not None
            if mishap == "drop":
                return
            if mishap == "lose answer":
                losing.set()
            if isinstance(mishap, int):
                await server.send_all(data[:mishap])
                self.stalled.set()
                await trio.sleep_forever()
            if self._state == "silent":
                self.stalled.set()
                await trio.sleep_forever()
            await server.send_all(data)

    async def _answer(self, client, server, losing):
        async for data in server:
            if losing.is_set():
                return
            if self._state == "silent":
                await trio.sleep_forever()
            await client.send_all(data)


@asynccontextmanager
async def open_proxy(url):
    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    proxy = Proxy(url, listener.socket.getsockname()[1])
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, proxy.serve, [listener])
        yield proxy
        nursery.cancel_scope.cancel()
