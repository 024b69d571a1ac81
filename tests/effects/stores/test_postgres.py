"""What is in the database, and what happens when things go wrong with the server."""

import socket
import sys
import traceback
from contextlib import aclosing

import psycopg
import pytest
import trio
from trio.testing import MockClock

from greenroom import StoreError
from greenroom.effects._stores.contract.author import Author, heartbeat
from greenroom.effects._stores.urls import open_store
from greenroom.stores import StoreUnavailable, Submit
from support.postgres import sql
from support.proxy import open_proxy

TABLES = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname IN ('public', 'greenroom')"


@pytest.fixture
async def store(postgres):
    async with aclosing(await open_store(postgres)) as store:
        yield store


@pytest.fixture
def clock():
    return MockClock(rate=1)


def submit(run_id, **changes):
    return Submit(Author(run_id[:9]).request(run_id, **changes))


async def refusal_of(url, message):
    with pytest.raises(StoreError, match=message) as caught:
        await open_store(url)
    return caught.value


async def test_many_can_open_a_new_database_and_numbers_rise_in_the_order_of_commits(postgres):
    sql(postgres, "CREATE TABLE public.sessions (theirs int)")

    async def write(name):
        async with aclosing(
            await open_store(postgres.replace("postgresql:", "postgres:"))
        ) as store:
            for n in range(10):
                assert await store.write([submit(f"{name}{n}")]) == [None]

    async with trio.open_nursery() as nursery:
        for name in "abcde":
            nursery.start_soon(write, name)
        async with aclosing(await open_store(postgres)) as store:
            seen = []
            while len(seen) < 50:
                seen += await store.changed_trees(after=seen[-1].change if seen else 0, limit=99)
    assert len({tree.root for tree in seen}) == 50
    assert [row for row in sql(postgres, TABLES) if row[0] == "public"] == [("public", "sessions")]


async def test_commits_are_synchronous_and_reads_are_snapshots_whatever_the_defaults(postgres):
    url = f"{postgres}?options=-c%20synchronous_commit%3Doff"

    async def setting(connection, name):
        return await connection.run(lambda db: db.query("SELECT current_setting(?)", [name])[0][0])

    async with aclosing(await open_store(url)) as store:
        assert await setting(store._writer, "synchronous_commit") == "on"
        assert await setting(store._reader, "transaction_isolation") == "repeatable read"
        assert await setting(store._reader, "transaction_read_only") == "on"


async def test_a_schema_is_used_if_empty_and_refused_untouched_if_foreign_or_newer(postgres):
    sql(postgres, "CREATE SCHEMA greenroom; CREATE TABLE greenroom.clock (theirs int)")
    await refusal_of(postgres, "another program's")
    assert sql(postgres, TABLES) == [("greenroom", "clock")]
    sql(postgres, "DROP TABLE clock")
    await (await open_store(postgres)).aclose()
    assert sql(postgres, "UPDATE greenroom_format SET version = 2 RETURNING 1") == [(1,)]
    await refusal_of(postgres, "format 2.*upgrade")
    assert sql(postgres, "SELECT version, number FROM greenroom_format, clock") == [(2, 0)]


async def test_a_store_that_is_migrated_while_open_takes_no_more_writes(store, postgres):
    assert await store.write([submit("before")]) == [None]
    sql(postgres, "UPDATE greenroom_format SET version = 2")
    [refusal] = await store.write([submit("after")])
    assert "now has format 2" in str(refusal)
    assert sql(postgres, "SELECT id FROM runs") == [("before",)]


async def test_a_read_that_the_server_refuses_fails_none_that_shares_its_transaction(store):
    clocks = []

    async def read_well():
        clocks.append(await store.clock())

    async def read_badly():
        with pytest.raises(StoreError, match="out of range"):
            await store.notices(None, after=2**70, limit=1)

    async with trio.open_nursery() as nursery:
        for read in (read_well, read_badly, read_well, read_well):
            nursery.start_soon(read)
    assert clocks == [0, 0, 0]


async def test_a_database_that_cannot_hold_all_text_is_refused(postgres_server):
    with postgres_server.database("ENCODING 'LATIN1' TEMPLATE template0") as url:
        await refusal_of(url, "LATIN1.*UTF8")
        assert sql(url, TABLES) == []


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("greenroom:hunter2@{server}/postgres", "authentication failed"),
        ("{server}/postgres?user=greenroom&password=hunter2", "authentication failed"),
        ("greenroom:{password}@{server}/missing", "does not exist"),
        ("ana:hunter2@{closed}/desk", "unavailable.*server is up"),
        ("ana:hunter2%zz@{closed}/desk", "percent-encoded"),
        ("ana:hunter2@{closed}/desk?hunter2", "percent-encoded"),
        ("ana:hunter2@{closed}/desk\0", "percent-encoded"),
        ("ana:hunter2\ud800@{closed}/desk", "percent-encoded"),
        ("ana:x@hunter2@{closed}/desk?hostaddr=127.0.0.1&port={port}", "percent-encoded"),
        ("ana:hunter2/x@{closed}/desk?hostaddr=127.0.0.1&port={port}", "percent-encoded"),
    ],
    ids=range(10),
)
async def test_a_bad_url_says_why_without_its_password(postgres_server, clock, url, message):
    password, server = postgres_server.password, f"127.0.0.1:{postgres_server.port}"
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        url = url.format(password=password, server=server, closed=f"127.0.0.1:{port}", port=port)
        clock.rate = 10 if "unavailable" in message else 1
        error = await refusal_of(f"postgresql://{url}", message)
    shown = "".join(traceback.format_exception(error))
    assert "hunter2" not in shown and password not in shown
    assert isinstance(error, StoreUnavailable) == ("unavailable" in message)


async def test_without_psycopg_the_error_names_the_extra(postgres, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "psycopg", None)
        await refusal_of(postgres, r"pip install '\.\[postgres\]'")


async def test_a_value_that_cannot_be_stored_fails_no_neighbour_and_is_not_quoted(store):
    too_long = "secret" + "".join(f"{n * 2654435761 % 2**32:x}" for n in range(2000))
    bad = [submit("a", key=too_long), submit("b", created_ms=2**70), submit("c", key="\ud800")]
    first, *refusals, last = await store.write([submit("first"), *bad, submit("last")])
    assert (first, last, {type(each) for each in refusals}) == (None, None, {StoreError})
    assert "secret" not in str(refusals)
    with pytest.raises(StoreError, match="lone surrogate"):
        await store.run("\ud800")
    assert [run.id for run in await store.unfinished_runs(None, limit=9)] == ["first", "last"]


async def test_the_servers_word_that_its_disk_is_full_stores_none_of_a_batch(store, postgres):
    sql(
        postgres,
        """CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER fail BEFORE UPDATE ON clock EXECUTE FUNCTION fail()""",
    )
    with pytest.raises(StoreUnavailable, match="Free some space"):
        await store.write([submit("run")])
    assert await store.run("run") is None
    sql(postgres, "DROP TRIGGER fail ON clock")
    assert await store.write([submit("run")]) == [None]


async def test_a_read_rides_out_a_crash_and_the_next_write_reconnects(store, postgres_server):
    await store.write([submit("before")])
    await store.clock()
    postgres_server.stop(immediate=True)
    with pytest.raises(StoreUnavailable):
        await store.write([submit("during")])
    async with trio.open_nursery() as nursery:
        nursery.start_soon(trio.to_thread.run_sync, postgres_server.start)
        assert [run.id for run in await store.unfinished_runs(None, limit=9)] == ["before"]
    assert await store.write([submit("after")]) == [None]


async def test_a_persons_lock_stops_writes_alone_and_is_left_alone(store, postgres):
    with psycopg.connect(postgres) as person:
        person.execute("SELECT FROM greenroom.clock FOR UPDATE")
        with pytest.raises(StoreUnavailable, match="holds its lock"):
            await store.write([submit("run")])
        assert await store.run("run") is None
    assert await store.write([submit("run")]) == [None]


@pytest.mark.parametrize("where", [b"COMMIT\0", b"UPDATE clock"], ids=["idle", "in a pipeline"])
async def test_a_writer_that_stalls_in_its_turn_soon_loses_it(store, postgres, where):
    async with open_proxy(postgres) as proxy, aclosing(await open_store(proxy.url)) as stalled:
        proxy.interfere = lambda data: data.index(where) if where in data else None

        async def stall():
            with pytest.raises(StoreUnavailable):
                await stalled.write([submit("stalled")])

        async with trio.open_nursery() as nursery:
            nursery.start_soon(stall)
            await proxy.stalled.wait()
            for _ in range(8):  # Each waits a second for the lock.
                try:
                    await store.write([submit("other")])
                    break
                except StoreUnavailable:
                    pass
            proxy.mend()
    assert [run.id for run in await store.unfinished_runs(None, limit=9)] == ["other"]


async def test_a_silent_server_holds_up_no_call_cancel_or_close_for_ever(postgres, clock):
    async def write_into_silence(then):
        await store.write([heartbeat("first")])
        proxy.stalled = trio.Event()
        proxy.silence()

        async def when_stalled():
            await proxy.stalled.wait()
            then()

        nursery.start_soon(when_stalled)
        await store.write([submit("lost")])

    async with open_proxy(postgres) as proxy, trio.open_nursery() as nursery:
        store = await open_store(proxy.url)
        with pytest.raises(StoreUnavailable, match="no answer in 30 seconds"):
            await write_into_silence(lambda: clock.jump(31))
        proxy.mend()
        with trio.CancelScope() as scope:
            await write_into_silence(scope.cancel)
        assert scope.cancelled_caught
        await store.aclose()
        assert store._writer._one_thread.borrowed_tokens == 0
        with pytest.raises(StoreError, match="is closed"):
            await store.clock()
    assert sql(postgres, "SELECT id FROM runs") == []
