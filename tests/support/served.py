"""A `Server` on a loopback socket, and a client that reads its events."""

import json
import math
from contextlib import asynccontextmanager

import anyio
import httpx2

from greenroom import open_runtime
from greenroom._http.listening import bind, listen, url_of
from greenroom.server import Identity, Server


async def by_header(request):
    """`Authorization: acme/ana/2` is ana of the tenant acme, who approves up to level 2."""
    match request.headers.get("authorization", "").split("/"):
        case ["operator"]:
            return Identity.operator()
        case [tenant, name]:
            return Identity(tenant=tenant, name=name)
        case [tenant, name, level]:
            return Identity(tenant=tenant, name=name, may_approve=True, level=int(level))
    return None


def caller(who):
    return {"Authorization": who}


def keyed(key):
    return {"Idempotency-Key": key}


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


class Client(httpx2.AsyncClient):
    def __init__(self, url, **options):
        super().__init__(base_url=url, verify=False, trust_env=False, timeout=60, **options)

    async def json(self, path, *, headers=None, **query):
        response = await self.get(path, params=query, headers=headers)
        assert response.status_code == 200, response.text
        return response.json()

    async def send_run(self, prompt="go", *, headers=None, **fields):
        return await self.post("/v1/runs", json={"prompt": prompt, **fields}, headers=headers)

    async def run(self, prompt="go", **fields):
        response = await self.send_run(prompt, **fields)
        assert response.status_code in (200, 202), response.text
        return response.json()

    def stream_run(self, prompt="go", *, headers=None, **fields):
        body = {"prompt": prompt, "mode": "stream", **fields}
        return self.events("/v1/runs", "POST", json=body, headers=headers)

    @asynccontextmanager
    async def events(self, path, method="GET", **options):
        async with self.stream(method, path, **options) as response:
            assert response.status_code == 200, await response.aread()
            assert response.headers["content-type"].startswith("text/event-stream")
            events = EventReader(response)
            # httpx2 leaves its generators unclosed unless it is a cancel that stops the reading.
            async with anyio.create_task_group() as group:
                group.start_soon(events.read)
                yield events
                group.cancel_scope.cancel()
            events.lines.close()


class EventReader:
    def __init__(self, response):
        self.run_id = response.headers.get("x-greenroom-run")
        self._response = response
        self._sender, self.lines = anyio.create_memory_object_stream(math.inf)

    async def read(self):
        with self._sender:
            async for line in self._response.aiter_lines():
                self._sender.send_nowait(line)

    async def next(self):
        """The data of the next event, or None at the end."""
        fields = {}
        async for line in self.lines:
            name, _, value = line.partition(": ")
            if name:
                fields[name] = value
            elif fields:
                data = {"kind": fields["event"], **json.loads(fields["data"])}
                assert (fields.get("id", "None"), fields["event"]) == (
                    str(data.get("id")),
                    data["kind"],
                )
                return data
        return None

    async def until(self, kind):
        while (event := await self.next())["kind"] != kind:
            pass
        return event

    async def rest(self):
        events = []
        while event := await self.next():
            events.append(event)
        return events


@asynccontextmanager
async def listening(app, *, drain=10):
    """A client of an app. `stop` begins the drain, and `idle` waits until no request is open."""
    listener, stop, changed = bind("127.0.0.1", 0), anyio.Event(), anyio.Event()
    open_requests = 0

    async def counted(scope, receive, send):
        nonlocal open_requests
        open_requests += scope["type"] == "http"
        try:
            await app(scope, receive, send)
        finally:
            open_requests -= scope["type"] == "http"
            changed.set()

    async def idle():
        nonlocal changed
        while open_requests:
            changed = anyio.Event()
            await changed.wait()

    url = url_of(listener)
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: listen(counted, listener, until=stop.wait, drain=drain))
        async with Client(url) as client:
            client.stop, client.idle = stop.set, idle
            yield client
        stop.set()


@asynccontextmanager
async def served(*agents, store=None, drain=10, **options):
    """A client of these agents, with the `runtime` behind it."""
    server = Server(agents, **options)
    async with (
        open_runtime(store=store, agents=agents, grace=0) as runtime,
        server.serving(runtime),
        listening(server, drain=drain) as client,
    ):
        client.runtime = runtime
        yield client
