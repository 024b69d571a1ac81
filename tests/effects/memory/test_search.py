"""What the built-in search finds, which is the same in every store."""

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects._stores.urls import open_store
from greenroom.memory import MemoryQuery, MemoryRecord, MemoryScope
from greenroom.stores import Forget, NoteRecalled, Remember

SCOPE = MemoryScope("acme", "ana")
DAY_MS = 86_400_000
FINDS = {
    "Ana is allergic to peanuts": [
        "Can she eat a PEANUT?",
        '"peanuts" AND NOT (x* | !y)',
        "peanut\0",
    ],
    "Two cities, three boxes, some statuses": ["city", "box", "status"],
    "He preferred running and liked classes": ["prefers", "run", "likes", "class"],
    "Café in Zürich, Straße 5, Łódź": ["cafe", "ZURICH", "strasse", "lodz", "cafe\u0301"],
    "order_id=A-1042 is ana2@example.org's": [
        "1042",
        "Which order?",
        "ana2",
        "\uff11\uff10\uff14\uff12",
    ],
    "我喜欢喝绿茶": ["绿茶", "茶", "你喜欢什么"],
    "コーヒーが好きです": ["コーヒーは", "ｺｰﾋｰ"],
    "서울에서 살아요": ["서울"],
    "ฉันชอบกาแฟ": ["กาแฟ"],
    "मुझे किताब पसंद है": ["किताब"],
    "Живёт в Москве": ["живет"],
    "The Who": ["who"],
}


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return f"sqlite:///{tmp_path}/desk.db" if request.param == "sqlite" else None


@pytest.fixture
async def store(url):
    store = await open_store(url)
    yield store
    await store.aclose()


def remember(id, content, description="", **fields):
    fields = {"scope": SCOPE, "name": f"n{id}", **fields}
    return Remember(MemoryRecord(id=id, content=content, description=description, **fields))


async def land(store, *writes):
    assert await store.write(writes) == [None] * len(writes)


async def search(store, text, **options):
    return await store.search_memories(MemoryQuery(scope=SCOPE, text=text, **options), now_ms=0)


async def ids(store, text, **options):
    return [hit.record.id for hit in await search(store, text, **options)]


async def test_a_question_finds_the_record_that_shares_its_words(store):
    await land(store, *(remember(str(at), text) for at, text in enumerate(FINDS)))
    for at, queries in enumerate(FINDS.values()):
        for query in queries:
            assert (query, await ids(store, query)) == (query, [str(at)])
    for query in ("Where is the dog?", "*", "'", "咖啡", "कितना"):
        assert await ids(store, query) == []


async def test_rare_words_headings_and_later_writes_rank_higher(store):
    await land(store, remember("rare", "walrus"), remember("heading", "", "tea"))
    await land(
        store, remember("old", "tea"), remember("new", "tea"), remember("both", "walrus tea")
    )
    hits = await search(store, "Does the walrus like tea?")
    assert [(hit.record.id, hit.score, hit.why) for hit in hits] == [
        ("both", 0.3768, "has walrus, tea"),
        ("rare", 0.2204, "has walrus"),
        ("heading", 0.2085, "has tea"),
        ("new", 0.1564, "has tea"),
        ("old", 0.1564, "has tea"),
    ]


async def test_old_words_go_with_an_update_or_a_forget(store):
    await land(store, remember("a", "tea"), remember("a", "coffee"), remember("b", "tea"))
    await land(store, Forget(SCOPE, "b"))
    assert (await ids(store, "tea"), await ids(store, "coffee")) == ([], ["a"])


async def test_a_crowd_hides_no_record_of_another_tenant_or_kind_or_with_a_rare_word(store):
    other = MemoryScope("other", "ana")
    await land(
        store, remember("first", "tea walrus", kind="user", scope=other), remember("a", "tea")
    )
    before = await search(store, "tea walrus")
    await land(store, *(remember(str(n), "tea", scope=other) for n in range(1001)))
    assert await search(store, "tea walrus") == before
    for options in ({"text": "tea", "kinds": ("user",)}, {"text": "tea walrus"}):
        hits = await store.search_memories(MemoryQuery(scope=other, **options), now_ms=0)
        assert hits[0].record.id == "first"


async def test_the_largest_record_and_query_are_taken(store):
    words = " ".join(f"w{n}" for n in range(30_000))
    scope = MemoryScope(*["".join(chr(0x20000 + 97 * n) for n in range(256))] * 2)
    await land(store, remember("long", words), remember("end", "walrus"))
    await land(store, remember(scope.tenant, "tea", scope=scope, name=scope.tenant))
    assert await ids(store, f"{words} walrus") == ["long", "end"]


async def test_later_writes_clear_expired_records_and_old_tokens(store):
    def recall(token, at_ms):
        return NoteRecalled(scope=SCOPE, ids=("kept",), at_ms=at_ms, token=token)

    await land(
        store, remember("brief", "tea", ttl_days=1), remember("kept", "tea", updated_ms=DAY_MS)
    )
    assert not await store.has_memory(SCOPE, "brief")
    for later_ms, count in ((7 * DAY_MS, 2), (7 * DAY_MS + 1, 4)):
        await land(store, recall("old", 0), recall(str(later_ms), later_ms), recall("old", 0))
        assert (await search(store, "tea"))[0].record.recall_count == count


@given(st.text())
def test_a_record_is_found_by_its_own_text(text):
    async def main():
        store = await open_store(None)
        await land(store, remember("a", "", f"{text} tea"))
        assert [hit.score for hit in await search(store, f"{text} tea")] == [1]
        await land(store, Forget(SCOPE, "a"))
        assert await ids(store, f"{text} tea") == []

    trio.run(main)
