"""Removing a tree."""

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._idempotency.records import KeyState, KeyTaken
from greenroom.effects._stores.contract.author import Author, claim, complete
from greenroom.effects._stores.contract.expecting import expect, expect_rising, land, refuse
from greenroom.effects._stores.errors import ApprovalClosed, LeaseLost
from greenroom.effects._stores.records import Inbox, StoredSession, Tree
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Cancel, Erase, Write


def _busy_tree(name: str) -> tuple[Author, Author, list[Write]]:
    """A root and its child, with something in every table."""
    root = Author(name)
    writes = [*root.until_calling(name, calls=3), root.submit(f"{name} queued", key="k")]
    child = Author(f"{name} child", parent=root)
    writes += [*child.until_gated(f"{name} child"), root.intend(0, claim(name, value=name))]
    root.finish_call()
    doubt = root.doubt()
    writes.append(root.append(checkpoint=True, doubts=(doubt,), key_ends=(complete(name),)))
    return root, child, [*writes, Cancel(name, k.CancelReason.USER)]


async def check_erasing_removes_one_tree_and_all_that_it_had(store: Store) -> None:
    (root, child, writes), (other, _, others) = _busy_tree("gone"), _busy_tree("kept")
    await land(store, *writes, *others)
    kept = await store.load(other.key)
    inputs = (await store.inbox(root.key)).tree.inputs
    await refuse(store, LeaseLost, Erase(root.lease, inputs - 1))
    await land(store, Erase(root.lease, inputs))
    await land(store, Erase(root.lease))
    for author in (root, child):
        key = author.key
        expect(await store.load(key), StoredSession(inbox=Inbox(tree=Tree(root=key))))
        expect((await store.history(key), (await store.chain(key)).links), ([], ()))
        expect(await store.records(author.run_id, after=0, limit=9), [])
        expect((await store.run(author.run_id), await store.run_by_key(key, "k")), (None, None))
    left = [
        *(each.run for each in await store.approvals(None, after=0, limit=9)),
        *(each.run for each in await store.doubts(None)),
        *(each.run for each in await store.notices(None, after=0, limit=9)),
    ]
    expect([run.root for run in left], [other.key] * 4)
    expect([each.tree.root for each in await store.sessions(None, after=0, limit=9)], [other.key])
    expect(await store.load(other.key), kept)
    await refuse(store, LeaseLost, root.intend())
    await refuse(store, ApprovalClosed, child.decide())


async def check_an_erased_call_keeps_its_key_without_its_result(store: Store) -> None:
    (root, _, writes), (_, _, others) = _busy_tree("gone"), _busy_tree("kept")
    await land(store, *writes, *others, Erase(root.lease))
    await refuse(store, KeyTaken, claim("again", value="gone"))
    for name in ("gone", "kept"):
        held = await store.claim_on(claim(name, value=name).claim.key, 0)
        expect((held and held.state, "Paid." in repr(held)), (KeyState.COMPLETED, name == "kept"))


async def check_an_erased_name_begins_afresh(store: Store) -> None:
    root, _, writes = _busy_tree("ticket")
    await land(store, *writes)
    before, clock = await store.load(root.key), await store.clock()
    await land(store, Erase(root.lease), *writes)
    after = await store.load(root.key)
    expect_rising([clock, after.inbox.tree.number])
    expect(evolve(after, inbox=evolve(after.inbox, tree=before.inbox.tree)), before)
