"""What a person finds who looks through a store."""

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._stores.browsing import Outline, SessionQuery
from greenroom.effects._stores.contract.author import Author
from greenroom.effects._stores.contract.expecting import expect, land
from greenroom.effects._stores.store import Store


async def _found(store: Store, query: SessionQuery, viewer: str | None = None) -> list[str]:
    return [each.tree.root.id for each in await store.find_sessions(viewer, query, limit=9)]


async def check_sessions_are_found_newest_first_by_part_of_their_id(store: Store) -> None:
    authors = [Author("ticket"), Author("Ticket 2", "tick"), Author("5% tick", "acme")]
    for author in authors:
        await land(store, *author.until_calling(author.key.id))
    await land(store, Author("tick child", parent=authors[0]).start("child"))
    oldest_first = await store.sessions(None, after=0, limit=9)
    expect(await store.find_sessions(None, SessionQuery(), limit=2), oldest_first[:0:-1])
    expect(await _found(store, SessionQuery(before=oldest_first[1].tree.number)), ["ticket"])
    expect(await _found(store, SessionQuery(text="tick")), ["5% tick", "ticket"])
    expect(await _found(store, SessionQuery(text="%")), ["5% tick"])
    expect(await _found(store, SessionQuery(text="ick"), "tick"), ["Ticket 2"])


async def check_sessions_are_found_by_state(store: Store) -> None:
    ended, held, deserted, resting, due = map(Author, ["ended", "held", "deserted", "rests", "due"])
    for author in (ended, held, deserted, resting, due):
        await land(store, *author.until_calling(author.key.id))
    ended.step(k.CancelOperation())
    await land(store, ended.append(), resting.release(101), due.release(100))
    await land(store, deserted.release(), deserted.acquire("gone"))
    now = SessionQuery(alive=frozenset(["first"]), now_ms=100)
    expect(await _found(store, evolve(now, state="finished")), ["ended"])
    expect(await _found(store, evolve(now, state="running")), ["held"])
    expect(await _found(store, evolve(now, state="waiting")), ["rests"])
    expect(await _found(store, evolve(now, state="stopped")), ["due", "deserted"])
    nobody_alive = SessionQuery(state="stopped", now_ms=100)
    expect(await _found(store, nobody_alive), ["due", "deserted", "held"])


async def check_an_outline_holds_its_own_tree_alone(store: Store) -> None:
    root, other = Author("ticket"), Author("ticket", "acme")
    for name, author in (("run", root), ("other", other)):
        await land(store, *author.until_calling(name, calls=2))
        author.gate()
        await land(store, author.append(doubts=(author.doubt(),)))
    child = Author("child", parent=root)
    await land(store, *child.until_gated("child"))
    outline = await store.outline(root.key)
    expect([each.session for each in outline.members], [root.key, child.key])
    for member in outline.members:
        journal = await store.journal(member.session, after=0, limit=99)
        expect(member.step_seq, len(journal))
        expect(member.observation_count, sum(len(each.observations) for each in journal))
        expect(member.ledger_length, (await store.chain(member.session)).length)
    expect([each.run.id for each in outline.approvals], ["run", "child"])
    expect(list(outline.doubts), await store.doubts(None, limit=1))
    expect(await store.outline(child.key), Outline())
