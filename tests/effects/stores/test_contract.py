"""The checks that users run on a store of their own: on ours, and on some with planted faults."""

import itertools
import subprocess
import sys
from functools import partial
from typing import get_args

import pytest
from attrs import evolve

from greenroom import stores
from greenroom.effects._stores.contract.author import Author, claim
from greenroom.effects._stores.memory.store import MemoryStore
from greenroom.effects._stores.urls import open_store
from greenroom.kernel import from_json, to_json
from greenroom.stores import check_store
from support.postgres import empty


async def test_memory():
    await check_store(partial(open_store, None))


async def test_sqlite(tmp_path):
    numbers = itertools.count()
    await check_store(lambda: open_store(f"sqlite:///{tmp_path}/{next(numbers)}.db"))


async def test_postgres(postgres):
    async def open_empty():
        store = await open_store(postgres)
        empty(postgres)
        return store

    await check_store(open_empty)


class Spy(MemoryStore):
    used = set()  # noqa: RUF012

    def __getattribute__(self, name):
        Spy.used.add(name)
        return super().__getattribute__(name)

    def write_nowait(self, write):
        Spy.used.add(type(write))
        return super().write_nowait(write)


async def opened(cls):
    return cls()


async def test_every_write_and_read_is_checked():
    await check_store(partial(opened, Spy))
    assert Spy.used >= {*get_args(stores.Write), *stores.Store.__abstractmethods__}


class IgnoresEpochs(MemoryStore):
    def write_nowait(self, write):
        if isinstance(write, stores.Append) and (tree := self._tables.tree(write.lease.root)):
            write = evolve(write, lease=evolve(write.lease, epoch=tree.epoch))
        return super().write_nowait(write)


class StopsAtARefusal(MemoryStore):
    async def write(self, batch):
        verdicts = []
        for write in batch:
            verdicts.append(next(filter(None, verdicts), None) or self.write_nowait(write))
        return verdicts


class CountsRepeats(MemoryStore):
    def write_nowait(self, write):
        if isinstance(write, stores.Intend) and (head := self._tables.session(write.session)):
            head.intents.pop(write.intent_id, None)
        return super().write_nowait(write)


class MissesCrossingInputs(MemoryStore):
    def write_nowait(self, write):
        if isinstance(write, stores.Release):
            write = evolve(write, inputs_seen=self._tables.tree(write.lease.root).inputs)
        return super().write_nowait(write)


class LeaksTheFeed(MemoryStore):
    async def notices(self, viewer, **page):
        return await super().notices(None, **page)


class RepeatsTheCursor(MemoryStore):
    async def notices(self, viewer, *, after, limit):
        return await super().notices(viewer, after=after - 1, limit=limit)


class KeepsErasedResults(MemoryStore):
    def write_nowait(self, write):
        self._tables._claim_tokens.clear()
        return super().write_nowait(write)


@pytest.mark.parametrize(
    ("faulty", "check"),
    [
        (IgnoresEpochs, "only_the_lease_in_force_writes"),
        (StopsAtARefusal, "a_refusal_fails_no_neighbour"),
        (CountsRepeats, "a_repeated_write_or_batch"),
        (MissesCrossingInputs, "crosses_the_release"),
        (LeaksTheFeed, "tenants_share_nothing"),
        (RepeatsTheCursor, "the_feed_has"),
        (KeepsErasedResults, "without_its_result"),
    ],
)
async def test_a_planted_fault_is_caught_and_named(faulty, check):
    with pytest.raises(ExceptionGroup, match=r"failed \d of") as caught:
        await check_store(partial(opened, faulty))
    [failure] = [each for each in caught.value.exceptions if check in each.__notes__[0]]
    assert isinstance(failure, AssertionError)


async def test_a_store_that_is_in_use_is_refused(url):
    with pytest.raises(ValueError, match="Give a new one each time"):
        await check_store(partial(open_store, url))


async def test_a_store_must_say_whether_it_is_shared():
    class Silent(MemoryStore):
        shared = None

    with pytest.raises(TypeError, match=r"Set Silent\.shared to True or False"):
        await check_store(partial(opened, Silent))


def test_the_checks_load_no_test_framework_or_database():
    script = "import sys, greenroom.stores; print({'pytest', 'psycopg'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


async def test_all_that_a_store_must_keep_has_a_public_json_form():
    store, author = MemoryStore(), Author()
    await store.write(author.until_calling("run", calls=3))
    intent, doubt = author.intend(1, claim("token")), author.doubt()
    author.gate()
    writes = [intent, author.append(checkpoint=True, doubts=(doubt,)), author.post("letter")]
    assert await store.write(writes) == [None] * 3
    kept = [
        await store.load(author.key),
        await store.chain(author.key),
        await store.outline(author.key),
        *await store.runs(author.key),
        *await store.notices(None, after=0, limit=9),
        *await store.unsettled_keys(None),
    ]
    assert [from_json(to_json(each, type(each)), type(each)) for each in kept] == kept
