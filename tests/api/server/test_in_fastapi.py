"""The FastAPI example, under uvicorn."""

import asyncio
import json
import re
import resource
import runpy
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import aiosqlite
import pytest
import trio

from support.loops import run_cleanly
from support.manual import ROOT
from support.served import caller, refusal

ANA, MAX, ZOE = (caller(f"Bearer {name}") for name in ("ana", "max", "zoe"))
STREAMS = 500


@pytest.fixture(scope="module")
def shop():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "fastapi_shop.py")))


@pytest.fixture
def many_sockets():
    limits = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * STREAMS), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture
def queries(monkeypatch):
    """The tasks that are inside the database driver."""
    inside, fetch = set(), aiosqlite.Connection.execute_fetchall

    async def counted(*arguments):
        inside.add(asyncio.current_task())
        try:
            return await fetch(*arguments)
        finally:
            inside.remove(asyncio.current_task())

    monkeypatch.setattr(aiosqlite.Connection, "execute_fetchall", counted)
    return inside


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


async def open_stream(url):
    """A bare socket, since 500 streams of an HTTP client would cost more than the server."""
    reader, writer = await asyncio.open_connection(url.host, url.port)
    body = json.dumps({"prompt": "Where is it?", "mode": "stream", "on_disconnect": "cancel"})
    head = f"Host: localhost\r\nAuthorization: Bearer ana\r\nContent-Length: {len(body)}"
    writer.write(f"POST {url.path}runs HTTP/1.0\r\n{head}\r\n\r\n{body}".encode())
    headers = (await reader.readuntil(b"\r\n\r\n")).decode()
    return re.search(r"x-greenroom-run: (\w+)", headers)[1], reader, writer


async def tasks_of_both_loops(runtime):
    async def count_trios():
        return trio.lowlevel.current_statistics().tasks_living

    return len(asyncio.all_tasks()), await runtime._link.on_trio(count_trios)


def test_half_of_500_streams_leave_and_no_task_is_left(shop, tmp_path, many_sockets, queries):
    async def main():
        app = shop.create_app(tmp_path)
        async with shop.under_uvicorn(app) as client:
            await client.post("/runs", json={"prompt": "Where is it?"}, headers=ANA)
            runtime = app.state.runtime
            before = await tasks_of_both_loops(runtime)

            with closing(sqlite3.connect(tmp_path / "acme.db")) as rival:
                rival.execute("BEGIN EXCLUSIVE")
                streams = await asyncio.gather(
                    *(open_stream(client.base_url) for _ in range(STREAMS))
                )
                await until(lambda: len(queries) == STREAMS)
                leaving, staying = streams[::2], streams[1::2]
                for _, _, writer in leaving:
                    writer.close()
                for run_id, _, _ in leaving:
                    assert (await (await runtime.get_run(run_id)).wait()).cancel_reason == "user"
                assert len(queries) == runtime.statistics().runs == len(staying)

            for _, reader, writer in staying:
                ended = json.loads(re.findall(rb"data: (.*)", await reader.read())[-1])["outcome"]
                assert (ended["termination"], ended["text"]) == (
                    "completed",
                    "Order 12 is shipped.",
                )
                writer.close()
            # The last handlers are still returning. A task that is left makes this time out.
            while any(map(int.__gt__, await tasks_of_both_loops(runtime), before)):
                await asyncio.sleep(0.02)
            assert (runtime.statistics().runs, queries) == (0, set())

    run_cleanly(main)


def test_a_refund_outlasts_a_restart_and_is_its_own_tenants_alone(shop, tmp_path):
    def state_at(tenant):
        with closing(sqlite3.connect(tmp_path / f"{tenant}.db")) as database:
            return database.execute("SELECT state FROM orders").fetchone()[0]

    async def main():
        async with shop.under_uvicorn(shop.create_app(tmp_path)) as client:
            run = (await client.post("/runs", json={"prompt": "Refund it."}, headers=ANA)).json()
        path = f"/approvals/{run['approval_ids'][0]}"

        async with shop.under_uvicorn(shop.create_app(tmp_path)) as client:
            assert (await client.get("/approvals", headers=ZOE)).json()["items"] == []
            assert refusal(await client.get(f"/runs/{run['id']}", headers=ZOE))[0] == 404
            for answer in ("approve", "deny"):
                assert refusal(await client.post(f"{path}/{answer}", headers=ZOE))[0] == 404
            assert state_at("acme") == "shipped"

            assert (await client.post(f"{path}/approve", headers=MAX)).status_code == 200
            ended = (await client.get(f"/runs/{run['id']}?wait=true", headers=ANA)).json()
            assert ended["outcome"]["text"] == "Order 12 is refunded by acme."
        assert (state_at("acme"), state_at("bolt")) == ("refunded", "shipped")

    run_cleanly(main)
