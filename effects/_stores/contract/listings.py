"""What is found across sessions, and by whom."""

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._stores.contract.author import CANCELLED, Author, claim
from greenroom.effects._stores.contract.expecting import expect, expect_rising, land
from greenroom.effects._stores.records import NEVER, Inbox, SessionKey, StoredSession, Tree
from greenroom.effects._stores.store import Store


async def check_a_new_store_is_empty(store: Store) -> None:
    key = SessionKey(None, "nobody")
    await land(store)
    expect(await store.load(key), StoredSession(inbox=Inbox(tree=Tree(root=key))))
    expect(await store.inbox(key), Inbox(tree=Tree(root=key)))
    expect([await store.history(key), await store.runs(key), await store.doubts(None)], [[]] * 3)
    expect(await store.journal(key, after=0, limit=9), [])
    expect(await store.records("run", after=0, limit=9), [])
    expect(await store.notices(None, after=0, limit=9), [])
    expect(await store.changed_trees(after=0, limit=9), [])
    chain = await store.chain(key)
    expect((chain.links, chain.head), ((), key.ledger_start))
    expect([await store.run("run"), await store.run_by_key(key, "key")], [None, None])
    expect(await store.approval("approval"), None)


async def check_the_feed_has_requests_doubts_and_root_endings_in_order(store: Store) -> None:
    root = Author()
    await land(store, *root.until_calling("run"), root.submit("queued"), root.submit("quiet"))
    child, before = Author("child", parent=root), await store.clock()
    await land(store, *child.until_gated("child"))
    [request] = child.pending(k.RequestApproval)
    child.step(k.CancelOperation())
    await land(store, child.append(), root.withdraw("queued"))
    await land(store, evolve(root.withdraw("quiet"), quiet=True))
    doubt = root.doubt()
    root.reply("Done")
    await land(store, root.append(doubts=(doubt,)))
    result = (await store.runs(root.key))[0].result
    feed = await store.notices(None, after=before, limit=9)
    expected = [("child", request), ("queued", CANCELLED), ("run", doubt), ("run", result)]
    expect([(notice.run.id, notice.subject) for notice in feed], expected)
    expect([notice.at_ms for notice in feed], [40, 7, doubt.at_ms, root.records[-1].at_ms])
    expect_rising([before, *(notice.number for notice in feed), await store.clock() + 1])
    expect(await store.notices(None, after=feed[0].number, limit=2), feed[1:3])


async def check_a_quiet_append_adds_nothing_to_the_feed(store: Store) -> None:
    author = Author()
    await land(store, *author.until_calling("run", calls=2))
    author.gate()
    doubt = author.doubt()
    author.step(k.CancelOperation())
    await land(store, author.append(doubts=(doubt,), quiet=True))
    expect((await store.notices(None, after=0, limit=9), len(await store.doubts(None))), ([], 1))


async def check_root_sessions_and_approvals_are_paged_oldest_first(store: Store) -> None:
    authors = [Author(name) for name in "zam"]
    for author in authors:
        await land(store, *author.until_gated(author.key.id))
    child = Author("child", parent=authors[0])
    await land(store, child.start("child"), authors[0].submit("next", path=("other",)))
    listed = await store.sessions(None, after=0, limit=9)
    summary = [
        (each.tree.root.id, each.agent, each.message_count, each.updated_ms) for each in listed
    ]
    expect(summary, [("z", "other", 2, 40), ("a", "desk", 2, 40), ("m", "desk", 2, 40)])
    expect(await store.sessions(None, after=listed[0].tree.number, limit=1), listed[1:2])
    asked = await store.approvals(None, after=0, limit=NEVER)
    expect([each.run.id for each in asked], ["z", "a", "m"])
    expect(await store.approvals(None, after=asked[0].number, limit=1), asked[1:2])


async def check_tenants_share_nothing(store: Store) -> None:
    tenants = [None, "0", "null", "None", "acme", "ACME", "acme ", "acme/ticket", "%"]
    for n, tenant in enumerate(tenants):
        author = Author("ticket", tenant)
        await land(store, *author.until_calling(f"run {n}", calls=2))
        author.gate()
        append = author.append(doubts=(author.doubt(),))
        await land(store, append, claim(str(n), tenant=tenant), author.release())
    first_doubt = (await store.doubts(None))[0].doubt.id
    for viewer in tenants:
        visible = tenants if viewer is None else [viewer]
        for runs in (
            await store.unfinished_runs(viewer, limit=99),
            [each.run for each in await store.approvals(viewer, after=0, limit=99)],
            [each.run for each in await store.doubts(viewer)],
            [each.run for each in await store.notices(viewer, after=0, limit=99)][::2],
        ):
            expect([run.session.tenant for run in runs], visible)
        listed = await store.sessions(viewer, after=0, limit=99)
        expect([each.tree.root.tenant for each in listed], visible)
        expect([each.key.tenant for each in await store.unsettled_keys(viewer)], visible)
        expect(len(await store.doubts(viewer, id=first_doubt)), 1 if viewer is None else 0)
