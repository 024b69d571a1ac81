"""What is in the file, and what happens when things go wrong with it."""

import json
import threading

import pytest
import trio
import trio.testing
from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._stores.contract.author import Author
from greenroom.effects._stores.errors import LeaseLost, StoreError, StoreUnavailable
from greenroom.effects._stores.urls import open_store
from greenroom.effects._stores.writes import Submit


class HeldBatch(list):
    """A batch that keeps the writer's thread in its transaction until it is released."""

    def __init__(self, writes):
        super().__init__(writes)
        self.entered = threading.Event()
        self.released = threading.Event()

    def __iter__(self):
        yield from super().__iter__()
        self.entered.set()
        assert self.released.wait(30)

    async def wait_entered(self):
        assert await trio.to_thread.run_sync(self.entered.wait, 30)


async def pragma(store, text):
    return await store._writer.run(lambda db: db.query(f"PRAGMA {text}")[0][0])


async def test_the_file_says_what_it_is_and_commits_are_synced(store, db):
    assert db.execute("PRAGMA application_id").fetchone() == (0x4772526D,)
    assert db.execute("PRAGMA user_version").fetchone() == (1,)
    assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    assert await pragma(store, "synchronous") == 2


async def test_a_session_outlives_its_store(store, url, path):
    session = Author()
    await store.write(session.until_gated("run"))
    before = await store.load(session.key), await store.approvals(None, after=0, limit=9)
    await store.aclose()
    assert list(path.parent.iterdir()) == [path]
    again = await open_store(url)
    assert (await again.load(session.key), await again.approvals(None, after=0, limit=9)) == before
    await again.aclose()


async def test_the_journal_refers_to_messages_by_position(store, db):
    session = Author()
    await store.write([session.acquire(), session.start("run")])
    session.reply("Bye")
    await store.write([session.append()])
    *_, (record,) = db.execute("SELECT record FROM journal ORDER BY step_seq")
    position, finished = json.loads(record)["observations"]
    assert (position, finished["kind"]) == (1, "run_finished")
    assert db.execute("SELECT position, message FROM messages").fetchall() == [
        (0, '{"role":"user","text":"Hello"}'),
        (1, '{"role":"assistant","text":"Bye"}'),
    ]


@pytest.mark.parametrize("bad", ["secret\ud800", object()])
async def test_a_write_that_cannot_be_encoded_leaves_nothing(store, db, bad):
    broken, stale, sound = Author("broken"), Author("stale"), Author("sound")
    acquire, submit, *_ = broken.until_gated("run")
    (request,) = broken.pending(k.RequestApproval)
    broken.step(k.ApprovalResult(effect_id=request.id, approved=True))
    spoilt = evolve(broken.records[-1].event, effect_id=bad)
    broken.records[-1] = evolve(broken.records[-1], event=spoilt)
    broken.appended = 0
    await store.write([acquire, sound.acquire()])
    batch = [submit, broken.append(), stale.append(), sound.append()]
    verdicts = await store.write(batch)
    assert list(map(type, verdicts)) == [type(None), StoreError, LeaseLost, type(None)]
    assert "cannot hold" in str(verdicts[1]) and "secret" not in str(verdicts[1])
    assert (await store.inbox(broken.key)).runs == (submit.run,)
    counts = {"sessions": 2, "journal": 1, "messages": 0, "approvals": 0}
    assert {t: db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in counts} == counts


async def test_a_name_that_cannot_be_stored_is_a_clear_error(store):
    with pytest.raises(StoreError, match="lone surrogate"):
        await store.run("\ud800")
    assert await store.run("run") is None


async def test_a_locked_file_is_unavailable_to_writes_alone(store, db, url):
    session = Author()
    batch = session.until_gated("run")
    db.execute("BEGIN IMMEDIATE")
    with pytest.raises(StoreUnavailable, match="holds its lock"):
        await store.write(batch)
    assert await store.runs(session.key) == []
    await (await open_store(url)).aclose()
    db.execute("ROLLBACK")
    assert await store.write(batch) == [None] * len(batch)


async def test_a_full_file_stores_none_of_a_batch_and_heals(store):
    session = Author()
    batch = [
        session.acquire(),
        session.submit("small"),
        session.submit("large", prompt="x" * 100_000),
    ]
    await pragma(store, "max_page_count = 1")
    with pytest.raises(StoreUnavailable, match="Free some space"):
        await store.write(batch)
    assert await store.unfinished_runs(None, limit=9) == []
    await pragma(store, "max_page_count = 1000")
    assert await store.write(batch) == [None] * len(batch)


async def test_reads_neither_wait_for_a_write_nor_see_part_of_it(store):
    session = Author()
    batch = HeldBatch(session.until_gated("run"))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(store.write, batch)
        await batch.wait_entered()
        assert await store.runs(session.key) == []
        batch.released.set()
    assert (await store.load(session.key)).tail == tuple(session.records)


async def test_a_cancelled_write_and_a_cancelled_close_take_turns(store, db, path):
    session = Author()
    batch = HeldBatch([Submit(session.request("running"))])
    async with trio.open_nursery() as nursery:
        nursery.start_soon(store.write, batch)
        await batch.wait_entered()
        nursery.start_soon(store.write, [Submit(session.request("waiting"))])
        nursery.start_soon(store.aclose)
        nursery.cancel_scope.cancel()
        with trio.CancelScope(shield=True):
            await trio.testing.wait_all_tasks_blocked()
            assert len(nursery.child_tasks) == 2
            batch.released.set()
    assert list(path.parent.iterdir()) == [path]  # Both connections closed, or the log would stay.
    assert db.execute("SELECT id FROM runs").fetchall() == [("running",)]
    assert "is closed" in str(*await store.write([session.acquire()]))
    with pytest.raises(StoreError, match="is closed"):
        await store.run("running")


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE journal SET record = '{' WHERE session = 1",
        "UPDATE journal SET record = replace(record, 'start_run', 'new') WHERE session = 1",
        "UPDATE messages SET message = '[]' WHERE session = 1",
        "UPDATE messages SET message = CAST(x'22ff22' AS TEXT) WHERE session = 1",
        "INSERT INTO checkpoints VALUES (1, 1, '7')",
        "UPDATE sessions SET intents = '7' WHERE number = 1",
        "UPDATE trees SET queue = '' WHERE number = 1",
        "UPDATE runs SET request = '{}' WHERE session = 1",
        "DELETE FROM messages WHERE session = 1 AND position = 0",
        "DELETE FROM journal WHERE session = 1 AND step_seq = 4",
    ],
)
async def test_damage_names_its_session_and_spares_the_others(store, db, damage):
    damaged, sound = Author("damaged", "acme"), Author("sound")
    await store.write([*damaged.until_gated("a"), *sound.until_gated("b")])
    db.execute(damage)
    with pytest.raises(StoreError, match="'acme/damaged' has a damaged record"):
        await store.load(damaged.key)
    assert (await store.load(sound.key)).tail == tuple(sound.records)


async def test_listings_skip_and_log_what_is_damaged(store, db, caplog):
    await store.write([*Author("damaged").until_gated("a"), *Author("sound").until_gated("b")])
    first, _ = await store.approvals(None, after=0, limit=9)
    db.execute("UPDATE runs SET request = CAST(x'ff' AS TEXT) WHERE id = 'a'")
    db.execute("UPDATE journal SET record = '' WHERE run_id = 'a'")
    assert [run.id for run in await store.unfinished_runs(None, limit=9)] == ["b"]
    assert [approval.run.id for approval in await store.approvals(None, after=0, limit=9)] == ["b"]
    assert ["'damaged'" in message for message in caplog.messages] == [True, True]
    for read in (store.run("a"), store.approval(first.id), store.records("a", after=0, limit=9)):
        with pytest.raises(StoreError, match="'damaged'"):
            await read


async def test_load_reads_no_record_before_the_checkpoint(store, db):
    session = Author()
    await store.write([*session.until_gated("run"), session.append(checkpoint=True)])
    before = await store.load(session.key)
    db.execute("UPDATE journal SET record = 'unreadable'")
    assert await store.load(session.key) == before


async def test_a_page_of_damage_hides_nothing_behind_it(store, db):
    for name in "abcd":
        author = Author(name)
        await store.write([*author.until_gated(name), author.release()])
    db.execute("UPDATE runs SET request = '' WHERE id IN ('a', 'c')")
    db.execute("UPDATE trees SET queue = '' WHERE queue LIKE '{\"a%' OR queue LIKE '{\"c%'")
    page = {"after": 0, "limit": 2}
    assert [each.run.id for each in await store.approvals(None, **page)] == ["b", "d"]
    assert [each.run.id for each in await store.notices(None, **page)] == ["b", "d"]
    assert [each.id for each in await store.unfinished_runs(None, limit=2)] == ["b", "d"]
    assert [each.tree.root.id for each in await store.sessions(None, **page)] == ["b", "d"]
    assert [each.root.id for each in await store.changed_trees(**page)] == ["b", "d"]
    due = await store.due_trees(None, None, by_ms=0, limit=2)
    assert {each.root.id for each in due} == {"b", "d"}


async def test_a_store_that_is_migrated_while_open_takes_no_more_writes(store, db):
    assert await store.write([Submit(Author().request("before"))]) == [None]
    db.execute("PRAGMA user_version = 2")
    [refusal] = await store.write([Submit(Author().request("after"))])
    assert "now has format 2" in str(refusal)
    assert db.execute("SELECT id FROM runs").fetchall() == [("before",)]


@pytest.mark.parametrize(
    ("read", "options"),
    [
        ("unfinished_runs", {}),
        ("doubts", {}),
        ("approvals", {"after": 0}),
        ("notices", {"after": 0}),
        ("sessions", {"after": 0}),
    ],
)
async def test_a_tenants_listing_reads_past_no_other_tenant(store, db, read, options):
    statements = []
    store._reader._connection._db.set_trace_callback(statements.append)
    await getattr(store, read)("acme", limit=9, **options)
    [query] = [each for each in statements if each.startswith("SELECT")]
    *_, first_step = db.execute(f"EXPLAIN QUERY PLAN {query}").fetchone()
    assert "(tenant=? AND number>?)" in first_step
