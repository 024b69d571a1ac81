"""A store that is full, locked, out of reach or damaged, as a user of the runtime meets it."""

import itertools
import os
import resource
import sqlite3
from contextlib import asynccontextmanager, closing, contextmanager

import pytest
import trio
from trio.testing import MockClock

from greenroom import StoreError, open_runtime
from greenroom.events import RunEnded
from greenroom.simulation import Call
from support.agents import Gate, Till, kinds, scripted, transcript
from support.postgres import sql
from support.proxy import open_proxy
from support.shop import desk


@pytest.fixture
def clock():
    """pytest-trio installs it only in a test that names it."""
    return MockClock(rate=1)


@contextmanager
def full_disk(path):
    """The kernel refuses to let the log grow."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(f"{path}-wal"), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def locked_file(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def lost_connection(proxy):
    proxy.cut()
    try:
        yield
    finally:
        proxy.mend()


@pytest.fixture
def troubled(request, clock, tmp_path):
    """Opens a runtime, with a block in which its store is in trouble and pauses pass quickly."""
    cause = request.param
    postgres = cause is lost_connection and request.getfixturevalue("postgres")

    @contextmanager
    def trouble(victim):
        with cause(victim):
            # A wait for SQLite's lock takes real time.
            clock.rate = 15 if cause is locked_file else 200
            yield
            clock.rate = 1
        clock.jump(4)  # To the end of the longest pause.

    @asynccontextmanager
    async def open_troubled():
        if postgres:
            async with open_proxy(postgres) as proxy, open_runtime(store=proxy.url) as runtime:
                yield runtime, trouble(proxy)
        else:
            async with open_runtime(store=f"sqlite:///{tmp_path}/shop.db") as runtime:
                yield runtime, trouble(tmp_path / "shop.db")

    return open_troubled


def during(*causes):
    return pytest.mark.parametrize("troubled", causes, indirect=True)


async def next_ending(runtime):
    """From the feed, since waiting for a run would itself wake it."""
    events = runtime.events()
    while not isinstance(event := await anext(events), RunEnded):
        pass
    return event.outcome


@during(full_disk, lost_connection)
async def test_a_message_that_was_not_stored_is_refused_and_never_runs(troubled, clock):
    agent = scripted("one", "two")
    async with troubled() as (runtime, trouble):
        session = runtime.session(agent)
        await session.run("before")
        with trouble, pytest.raises(StoreError, match="unavailable"):
            await session.start("during")
        await session.run("after")
        assert [text for _, text in await transcript(session)] == ["before", "one", "after", "two"]


@during(full_disk, lost_connection)
async def test_an_approval_that_was_not_stored_is_refused_and_stays_open(troubled, clock):
    till = Till()
    async with troubled() as (runtime, trouble):
        run = await runtime.session(till.agent()).start("go")
        request = await runtime.approvals.next()
        with trouble, pytest.raises(StoreError, match="unavailable"):
            await runtime.approvals.approve(request.id)
        assert till.paid == []
        await runtime.approvals.approve(request.id)
        assert ((await run.wait()).output, till.paid) == ("done", [500])


@during(full_disk, locked_file, lost_connection)
async def test_short_trouble_holds_a_run_up_and_loses_nothing(troubled, clock):
    gate = Gate()
    paid = []

    async def pay() -> None:
        paid.append(1)

    agent = scripted(Call("wait"), Call("pay"), "done", tools=[gate.wait, pay])
    async with troubled() as (runtime, trouble):
        session = runtime.session(agent)
        run = await session.start("go")
        await gate.entered()
        with trouble:
            gate.open()
            with trio.move_on_after(5):
                await run.wait()
            assert paid == []
        assert (await run.wait()).output == "done"
        assert (await kinds(session), gate.entries, paid) == (["ok", "ok"], 1, [1])


@during(full_disk, locked_file, lost_connection)
async def test_after_long_trouble_a_run_goes_on_by_itself_and_repeats_nothing(troubled, clock):
    gate = Gate()
    async with troubled() as (runtime, trouble):
        session = runtime.session(gate.agent())
        run = await session.start("go")
        await gate.entered()
        with trouble, pytest.raises(StoreError, match="unavailable"):
            gate.open()
            await run.wait()
        assert (await next_ending(runtime)).output == "done"
        assert (await kinds(session), gate.entries) == (["in_doubt"], 1)
        assert (await run.wait()).output == "done"


def at_every_other_commit(mishap):
    mishaps = itertools.cycle([mishap, None])
    return lambda data: next(mishaps) if b"COMMIT\0" in data else None


@pytest.mark.parametrize("mishap", ["drop", "lose answer"])
async def test_a_connection_lost_at_each_commit_repeats_nothing(postgres, tmp_path, mishap):
    async with open_proxy(postgres) as proxy, open_runtime(store=proxy.url) as runtime:
        proxy.interfere = at_every_other_commit(mishap)
        session = runtime.session(desk(tmp_path))
        run = await session.start("go")
        await runtime.approvals.approve((await runtime.approvals.next()).id)
        assert (await run.wait()).output == "desk done"
        assert (tmp_path / "log").read_text().split() == ["reserved", "shipped", "refunded"]
        assert (await runtime.doubts.pending(), len(await session.history())) == ([], 4)
        assert proxy.mishaps > 10


async def test_an_owner_that_is_cut_off_stops_its_tools_and_another_goes_on(postgres):
    entries, stopped, reasons = trio.Semaphore(0), trio.Event(), []

    async def wait() -> None:
        entries.release()
        try:
            await trio.sleep_forever()
        except trio.Cancelled as cancelled:
            reasons.append(cancelled.reason)
            stopped.set()
            raise

    agent = scripted(Call("wait"), "done", tools=[wait])
    async with (
        open_proxy(postgres) as proxy,
        open_runtime(store=proxy.url, lease=1) as owner,
        open_runtime(store=postgres, agents=[agent]) as other,
    ):
        session = owner.session(agent)
        run = await session.start("go")
        await entries.acquire()
        proxy.silence()
        await stopped.wait()
        await other.resume()
        assert (await next_ending(other)).output == "done"
        proxy.mend()
        assert (await run.wait()).output == "done"
        assert (await kinds(session), entries.value, reasons) == (["in_doubt"], 0, ["lease_lost"])


def tamper(url, statement):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)) as db:
            db.execute(statement)
    else:
        sql(url, statement)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE messages SET message = '{' WHERE session = 1",
        "UPDATE trees SET queue = '{' WHERE number = 1",
    ],
    ids=["message", "head"],
)
async def test_a_damaged_record_sets_one_session_aside(durable, damage, caplog):
    gate = Gate()
    agent = gate.agent()
    async with open_runtime(store=durable, grace=0) as runtime:
        for entries, name in enumerate(["damaged", "sound"], 1):
            await runtime.session(agent, id=name).start("go")
            await gate.entered(entries)
    tamper(durable, damage)
    async with open_runtime(store=durable, agents=[agent]) as runtime:
        await runtime.resume()
        assert (await next_ending(runtime)).output == "done"
        with pytest.raises(StoreError, match="'damaged' has a damaged record"):
            await runtime.session(agent, id="damaged").run("again")
        assert (await runtime.session(agent, id="sound").run("again")).output == "again"
    assert (gate.entries, "'damaged'" in caplog.text) == (2, True)
