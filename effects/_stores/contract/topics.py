"""Subscriptions."""

from greenroom.effects._stores.contract.author import Author
from greenroom.effects._stores.contract.expecting import expect, expect_rising, land, refuse
from greenroom.effects._stores.errors import LeaseLost
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Erase, Subscribe, Unsubscribe


def _subscribe(author: Author, topic: str = "news", agent: str = "desk") -> Subscribe:
    return Subscribe(session=author.key, agent=agent, topic=topic, at_ms=4)


async def _listeners(store: Store, tenant: str | None = None) -> list[tuple[str, str]]:
    found = await store.subscribers(tenant, "news", after=0, limit=9)
    return [(each.session.id, each.agent) for each in found]


async def check_subscribers_are_paged_in_order_and_keep_their_place(store: Store) -> None:
    z, a, m = map(Author, "zam")
    await land(store, _subscribe(z), _subscribe(a), _subscribe(m), _subscribe(z, "sport"))
    before = await store.subscribers(None, "news", after=0, limit=9)
    expect_rising(each.number for each in before)
    expect(await store.subscribers(None, "news", after=before[0].number, limit=1), before[1:2])
    await land(store, _subscribe(a), _subscribe(z, agent="clerk"))
    expect(await _listeners(store), [("z", "clerk"), ("a", "desk"), ("m", "desk")])
    expect([each.topic for each in await store.subscriptions(z.key)], ["news", "sport"])
    leaving = Unsubscribe(session=z.key, topic="news")
    await land(store, leaving, leaving, Unsubscribe(session=Author("new").key, topic="news"))
    expect(await store.subscribers(None, "news", after=0, limit=9), before[1:])
    listings = await store.sessions(None, after=0, limit=9)
    expect([(each.agent, each.updated_ms) for each in listings], [("desk", 4)] * 3)


async def check_a_topic_belongs_to_one_tenant(store: Store) -> None:
    await land(store, _subscribe(Author("operator's")), _subscribe(Author("acme's", "acme")))
    expect(await _listeners(store), [("operator's", "desk")])
    expect(await _listeners(store, "acme"), [("acme's", "desk")])
    expect(await _listeners(store, "other"), [])


async def check_subscriptions_go_with_their_tree(store: Store) -> None:
    root = Author()
    await land(store, _subscribe(root), _subscribe(Author("kept")), *root.until_calling("run"))
    child = Author("child", parent=root)
    await land(store, child.start("child"))
    await refuse(store, LeaseLost, _subscribe(child))
    await land(store, Erase(root.lease))
    expect((await _listeners(store), await store.subscriptions(root.key)), ([("kept", "desk")], []))
