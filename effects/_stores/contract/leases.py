"""Owners, epochs and due times."""

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._stores.contract.author import Author, heartbeat
from greenroom.effects._stores.contract.expecting import expect, land, refuse
from greenroom.effects._stores.errors import LeaseLost
from greenroom.effects._stores.records import NEVER, Lease, Owner
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Acquire, Cancel, Erase, Evict, Submit, Write


async def _standing(store: Store, author: Author) -> tuple[int, str | None, int | None]:
    tree = (await store.inbox(author.key)).tree
    return tree.epoch, tree.owner, tree.due_ms


async def check_a_tree_has_one_owner_and_each_has_the_next_epoch(store: Store) -> None:
    author = Author()

    def rival(epoch: int) -> Acquire:
        return Acquire(Lease(author.key, epoch, "rival"), heartbeat("rival"))

    await refuse(store, LeaseLost, rival(0), rival(2))
    await land(store, author.acquire())
    await refuse(store, LeaseLost, rival(1), rival(2))
    expect(await store.owners(), [Owner(id="first", process="process of first")])
    await land(store, author.acquire(), author.release())
    await refuse(store, LeaseLost, rival(2), rival(4))
    await land(store, rival(3), author.release())
    expect(await _standing(store, author), (3, "rival", None))


async def check_only_the_lease_in_force_writes(store: Store) -> None:
    author = Author()
    await land(store, *author.until_calling("run"), author.submit("queued"))
    late: list[Write] = [author.intend(), author.submit("late"), author.withdraw("queued")]
    author.finish_call()
    late += [author.append(), Erase(author.lease)]
    for change in (
        author.release(),
        author.acquire("first"),
        author.release(),
        author.acquire("b"),
    ):
        await land(store, change)
        before = await store.load(author.key)
        await refuse(store, LeaseLost, *late)
        expect(await store.load(author.key), before)
    expect((await store.chain(author.key)).links, ())


async def check_a_child_is_written_under_the_lease_of_its_root(store: Store) -> None:
    root, stranger = Author(), Author("stranger")
    await land(store, *root.until_calling("run"), stranger.acquire())
    child = Author("child", parent=root)
    await land(store, *child.until_calling("child"))
    expect((await store.load(child.key)).inbox.runs, (child.request("child"),))
    await refuse(store, LeaseLost, evolve(child.intend(), lease=stranger.lease))
    await refuse(store, LeaseLost, Acquire(Lease(child.key, 1, "first"), heartbeat("first")))
    await land(store, root.release())
    await refuse(store, LeaseLost, child.intend())


async def check_eviction_frees_the_trees_of_one_owner(store: Store) -> None:
    busy, idle, other = Author("busy"), Author("idle"), Author("other")
    await land(store, *busy.until_calling("run"), other.acquire("second"))
    await land(store, Evict(owner="first", only_if_expired=True), Evict(owner="unknown"))
    expect((await _standing(store, busy))[1], "first")
    await land(store, idle.acquire(), Evict(owner="first"))
    expect(await _standing(store, busy), (1, None, 0))
    expect(await _standing(store, idle), (1, None, None))
    expect(await _standing(store, other), (1, "second", None))
    expect([owner.id for owner in await store.owners()], ["second"])
    await land(store, heartbeat("first"))
    await refuse(store, LeaseLost, busy.intend())


async def check_a_late_heartbeat_expires_and_a_new_one_saves_its_owner(store: Store) -> None:
    if not store.shared:
        return
    evict = Evict(owner="first", only_if_expired=True)
    await land(store, Author().acquire(), heartbeat("first", 0))
    expect([owner.expired for owner in await store.owners()], [True])
    await land(store, heartbeat("first"), evict)
    expect([owner.expired for owner in await store.owners()], [False])
    await land(store, heartbeat("first", 0), evict)
    expect(await store.owners(), [])


async def check_a_free_tree_with_work_is_due_when_its_owner_said(store: Store) -> None:
    async def due(by_ms: int, agents: list[str] | None, viewer: str | None = None) -> list[str]:
        found = await store.due_trees(viewer, agents, by_ms=by_ms, limit=9)
        return sorted(tree.root.id for tree in found)

    for name, tenant, due_ms in [("a", None, 50), ("b", "acme", 60), ("c", None, NEVER)]:
        author = Author(name, tenant)
        await land(store, author.acquire(), author.submit(name, path=(name,)))
        await land(store, author.submit(f"after {name}"), author.release(due_ms))
    idle, owned = Author("idle"), Author("owned")
    await land(store, idle.acquire(), idle.release(), Submit(owned.request("run")), owned.acquire())
    expect([await due(at, None) for at in (49, 50, NEVER - 1)], [[], ["a"], ["a", "b"]])
    expect(await due(NEVER, None), ["a", "b", "c"])
    expect([await due(NEVER, each) for each in ([], ["desk"], ["a", "c"])], [[], [], ["a", "c"]])
    expect([await due(NEVER, each, "acme") for each in (None, ["a"])], [["b"], []])
    expect(len(await store.due_trees(None, None, by_ms=NEVER, limit=2)), 2)


async def check_an_input_makes_a_tree_due_even_if_it_crosses_the_release(store: Store) -> None:
    author = Author()
    await land(store, *author.until_gated("run"), author.decide(), author.release(NEVER))
    expect(await _standing(store, author), (1, None, 0))
    inputs: list[Write] = [Cancel("run", k.CancelReason.USER), Submit(author.request("next"))]
    for seen, write in enumerate(inputs, 1):
        await land(store, author.acquire(), author.release(NEVER, inputs_seen=seen))
        expect((await _standing(store, author))[2], NEVER)
        await land(store, write)
        expect((await _standing(store, author))[2], 0)


async def check_changes_of_owner_and_inputs_are_found_in_order(store: Store) -> None:
    first, second = Author("first"), Author("second")
    changes: list[Write] = [
        first.acquire(),
        Submit(second.request("run")),
        first.release(),
        second.acquire(),
        Cancel("run", k.CancelReason.USER),
        Evict(owner="first"),
    ]
    for change, author in zip(changes, [first, second, first, *[second] * 3], strict=True):
        before = await store.clock()
        await land(store, change)
        tree = (await store.inbox(author.key)).tree
        expect(await store.changed_trees(after=before, limit=9), [tree])
        expect(await store.changed_trees(after=await store.clock(), limit=9), [])
    await land(store, first.acquire())
    [oldest] = await store.changed_trees(after=0, limit=1)
    [newest] = await store.changed_trees(after=oldest.change, limit=9)
    expect((oldest.root, newest.root), (second.key, first.key))
