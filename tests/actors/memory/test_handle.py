"""`runtime.memory()`."""

import sqlite3
from contextlib import closing

import pytest
import trio

from greenroom import RuntimeClosed, StoreError, open_runtime
from greenroom.memory import Memory, MemoryPolicy
from support.banks import VectorBank


async def names(memories):
    return sorted([record.name async for record in memories.list()])


async def test_what_is_written_is_found_updated_and_forgotten_after_a_restart(durable):
    async with open_runtime(store=durable) as runtime:
        first = await runtime.memory().write("drink", "Green tea", trust="host_verified")
        assert (first.author, first.description) == ("host", "drink")
    async with open_runtime(store=durable) as runtime:
        memories = runtime.memory()
        assert [hit.record for hit in await memories.search("Any teas?")] == [first]
        second = await memories.write("drink", "Coffee")
        assert (second.id, second.created_ms) == (first.id, first.created_ms)
        assert (second.content, second.trust) == ("Coffee", "untrusted")
        assert [await memories.forget(first.id) for _ in range(2)] == [True, False]
        assert await names(memories) == []
    with pytest.raises(RuntimeClosed):
        await memories.search("tea")


@pytest.mark.parametrize("own", [False, True])
async def test_tenants_and_namespaces_are_apart(own):
    async with open_runtime() as runtime:
        bank, acme = VectorBank() if own else None, runtime.for_tenant("acme")
        record = await acme.memory("ana", bank=bank).write("drink", "tea")
        for view, namespace in ((runtime, "ana"), (runtime.for_tenant("b"), "ana"), (acme, "bo")):
            memories = view.memory(namespace, bank=bank)
            assert (await memories.search("tea"), await names(memories)) == ([], [])
            assert not await memories.forget(record.id)
        assert await names(acme.memory("ana", bank=bank)) == ["drink"]
        assert await names(acme.memory("ana")) == ([] if own else ["drink"])


async def test_writers_side_by_side_leave_one_record_for_each_name(store):
    async with open_runtime(store=store) as runtime:
        async with trio.open_nursery() as nursery:
            for n in range(600):
                nursery.start_soon(runtime.memory().write, f"{n % 300:03}", "tea")
        assert await names(runtime.memory()) == [f"{n:03}" for n in range(300)]


async def test_the_policy_sets_the_largest_record():
    async with open_runtime() as runtime:
        memories = runtime.memory(policy=MemoryPolicy(max_content_bytes=20_000))
        assert len((await memories.write("long", "a" * 20_000)).content) == 20_000


async def test_a_record_expires_by_the_runtimes_clock(autojump_clock):
    async with open_runtime() as runtime:
        memories = runtime.memory()
        await memories.write("brief", "tea", ttl_days=0.5)
        await memories.write("pinned", "tea", ttl_days=0.5, pinned=True)
        await trio.sleep(43_199)
        assert await names(memories) == ["brief", "pinned"]
        await trio.sleep(1)
        assert await names(memories) == ["pinned"]


async def test_a_damaged_record_is_left_out_and_can_be_forgotten(sqlite, caplog):
    async with open_runtime(store=sqlite) as runtime:
        memories = runtime.memory()
        bad, good = [await memories.write(name, "tea") for name in ("bad", "good")]
        with closing(sqlite3.connect(sqlite.removeprefix("sqlite:///"))) as db, db:
            db.execute("UPDATE memories SET record = '{' WHERE id = ?", [bad.id])
        assert [hit.record for hit in await memories.search("tea")] == [good]
        assert await names(memories) == ["good"]
        assert bad.id in caplog.text
        with pytest.raises(StoreError, match=f"{bad.id}' is damaged. Forget it"):
            await memories.write("bad", "coffee")
        assert await memories.forget(bad.id)
        assert (await memories.write("bad", "coffee")).content == "coffee"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"content": None}, "content must be a str"),
        ({"name": " "}, "its name is blank"),
        ({"content": "é" * 5001}, "its content has 10,002 bytes, and the limit is 10,000"),
        ({"kind": "fact"}, "kind='fact': give one of"),
        ({"trust": "high"}, "trust='high'"),
        ({"confidence": float("nan")}, "confidence=nan"),
        ({"pinned": "no"}, "pinned='no'"),
        ({"ttl_days": 0}, "ttl_days=0"),
    ],
)
async def test_a_bad_record_is_refused(options, complaint):
    async with open_runtime() as runtime:
        with pytest.raises((TypeError, ValueError), match=complaint):
            await runtime.memory().write(**{"name": "drink", "content": "tea", **options})
        assert await names(runtime.memory()) == []


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"text": 5}, "text must be a str"),
        ({"text": " "}, "the query is blank"),
        ({"top_k": 0}, "top_k=0"),
        ({"top_k": 101}, "from 1 to 100"),
        ({"kinds": "user"}, "kinds='user': give a list"),
        ({"min_score": 2}, "min_score=2"),
    ],
)
async def test_a_bad_query_is_refused(options, complaint):
    async with open_runtime() as runtime:
        with pytest.raises((TypeError, ValueError), match=complaint):
            await runtime.memory().search(**{"text": "tea", **options})


@pytest.mark.parametrize(
    "options",
    [{"namespace": each} for each in (None, "", " ", "*", "a\n", "a" * 257)]
    + [{"bank": VectorBank}, {"policy": MemoryPolicy}],
)
async def test_bad_settings_are_refused(options):
    async with open_runtime() as runtime:
        for make in (runtime.memory, Memory):
            with pytest.raises((TypeError, ValueError), match=next(iter(options))):
                make(**options)
