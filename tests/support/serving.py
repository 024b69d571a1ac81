"""A toolbox behind a server, and clients for it."""

import json
from contextlib import asynccontextmanager

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from greenroom import open_runtime
from greenroom._http.listening import bind, listen, url_of
from greenroom.server import Identity, Server


async def by_header(request):
    """`Authorization: acme/ana` is ana of the tenant acme."""
    if "authorization" not in request.headers:
        return None
    tenant, _, name = request.headers["authorization"].partition("/")
    return Identity(tenant=tenant, name=name or None)


@asynccontextmanager
async def in_process(toolbox, *, authenticate=None, **options):
    """An HTTP client of a toolbox, with the `runtime` behind it."""
    server = Server(toolbox=toolbox, authenticate=authenticate)
    async with open_runtime(**options) as runtime, server.serving(runtime):
        transport = httpx2.ASGITransport(server)
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
            client.runtime = runtime
            yield client


@asynccontextmanager
async def on_loopback(toolbox, *, authenticate=None, **options):
    """The URL of a toolbox, and the runtime behind it."""
    listener, done = bind("127.0.0.1", 0), anyio.Event()
    url = url_of(listener)
    server = Server(toolbox=toolbox, authenticate=authenticate)
    async with (
        open_runtime(**options) as runtime,
        server.serving(runtime),
        anyio.create_task_group() as group,
    ):
        group.start_soon(lambda: listen(server, listener, until=done.wait))
        yield url, runtime
        done.set()


def http_client(url, **headers):
    return httpx2.AsyncClient(base_url=url, headers=headers, verify=False, trust_env=False)


@asynccontextmanager
async def mcp_client(url, mode="auto", **headers):
    """The official client. In the mode "legacy" it speaks the protocol of 2025."""
    async with (
        http_client(url, **headers) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def reply_in(result):
    reply = json.loads(result.content[0].text)
    assert result.is_error is not reply["ok"]
    return reply
