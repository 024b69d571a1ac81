"""Writes that share a batch, and batches that come again."""

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._idempotency.records import EndKey, KeyTaken
from greenroom.effects._stores.contract.author import Author, claim, complete, heartbeat, settle
from greenroom.effects._stores.contract.expecting import expect, land, verdicts
from greenroom.effects._stores.errors import ApprovalClosed, DuplicateKey, LeaseLost, NotInDoubt
from greenroom.effects._stores.records import NEVER
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Cancel, Erase, Evict, Submit, Write


def _one_of_each(author: Author) -> list[Write]:
    """Every write that leaves its lease standing, most of them to the same rows."""
    name = author.key.id
    writes = [heartbeat("first"), Evict(owner="gone"), *author.until_calling(name, calls=3)]
    writes += [author.intend(0, claim(name, value=name)), author.intend(1)]
    author.finish_call()
    doubt = author.doubt()
    author.gate()
    writes += [author.append(doubts=(doubt,), key_ends=(complete(name),)), settle(doubt)]
    writes += [decision := author.decide(), Cancel(name, k.CancelReason.USER)]
    author.step(decision.answer)
    writes += [author.append(checkpoint=True), author.intend()]
    writes += [Submit(author.request(f"{name} 2", key="k")), author.withdraw(f"{name} 2")]
    return [*writes, claim(f"{name} 3", value=f"{name} 3"), complete(f"{name} 3")]


async def _contents(store: Store, author: Author) -> list[object]:
    """All but the numbers that the clock gave."""
    stored, key = await store.load(author.key), author.key
    tree = evolve(stored.inbox.tree, number=0, change=0)
    return [
        evolve(stored, inbox=evolve(stored.inbox, tree=tree)),
        await store.journal(key, after=0, limit=99),
        await store.chain(key),
        await store.runs(key),
        await store.doubts(None),
        await store.approvals(None, after=0, limit=99),
        [notice.subject for notice in await store.notices(None, after=0, limit=99)],
    ]


async def check_a_repeated_write_or_batch_lands_and_changes_nothing(store: Store) -> None:
    author = Author()
    batch = _one_of_each(author)
    for write in batch:
        await land(store, write)
        before = await _contents(store, author)
        await land(store, write)
        expect(await _contents(store, author), before)
    await land(store, *batch)
    await land(store, *batch, *batch)
    expect(await _contents(store, author), before)


async def check_a_batch_means_what_its_writes_mean_one_by_one(store: Store) -> None:
    author = Author()
    batch = _one_of_each(author)
    await land(store, *batch)
    together = await _contents(store, author)
    await land(store, Erase(author.lease))
    for write in batch:
        await land(store, write)
    expect(await _contents(store, author), together)


async def check_a_refusal_fails_no_neighbour(store: Store) -> None:
    author, stale = Author(), Author("stale")
    await land(store, *stale.until_calling("stale", calls=2), stale.submit("keyed", key="k"))
    await land(store, claim("holder"), stale.release())
    stale.gate()
    refused: list[tuple[Write, type[Exception]]] = [
        (stale.intend(), LeaseLost),
        (Submit(stale.request("again", key="k")), DuplicateKey),
        (stale.decide(), ApprovalClosed),
        (settle(stale.doubt()), NotInDoubt),
        (claim("second"), KeyTaken),
    ]
    before = await store.load(stale.key)
    mixed = [pair for write in _one_of_each(author) for pair in [(write, None), *refused]]
    expect(await verdicts(store, *(write for write, _ in mixed)), [kind for _, kind in mixed])
    expect(await store.load(stale.key), before)
    expect(await store.journal(author.key, after=0, limit=99), author.records)


async def check_a_refused_intent_does_not_pass_for_a_repeat(store: Store) -> None:
    """Or a call whose key is taken would start, if the answer to its batch were lost."""
    author = Author()
    await land(store, *author.until_calling("run", calls=2), claim("holder"))
    intent = author.intend(1, claim("second"))
    author.finish_call(0)
    batch: list[Write] = [intent, author.append(), EndKey(token="holder", at_ms=0, state=None)]
    for writes in (batch[:2], batch, batch):
        expect((await verdicts(store, *writes))[0], KeyTaken)


async def check_a_large_batch_keeps_its_order(store: Store) -> None:
    runs = [Author(f"session {n % 600}").request(f"run {n}") for n in range(1000)]
    await land(store, *map(Submit, runs))
    expect(await store.unfinished_runs(None, limit=NEVER), runs)
