"""The ledger, idempotency keys and calls in doubt."""

from greenroom import kernel as k
from greenroom.effects._idempotency.records import EndKey, KeyState, KeyTaken, Replay
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._ledger.verifying import first_damage
from greenroom.effects._stores.contract.author import Author, claim, complete, settle
from greenroom.effects._stores.contract.expecting import expect, land, refuse, verdicts
from greenroom.effects._stores.errors import NotInDoubt
from greenroom.effects._stores.records import NEVER, OpenDoubt
from greenroom.effects._stores.store import Store


async def check_the_ledger_is_one_chain_for_each_session(store: Store) -> None:
    author, other = Author(), Author("other")
    await land(store, *author.until_calling("run", calls=2), *other.until_calling("other"))
    first, second = author.intend(0), author.intend(1)
    await land(store, first, other.intend())
    author.finish_call(1)
    outcome = LedgerEntry(at=9, capability="orders.write", phase="committed", cost={"eur": 0.5})
    await land(store, second, author.append(entries=(outcome,)))
    chain = await store.chain(author.key)
    expect((chain.start, first_damage(chain)), (author.key.ledger_start, None))
    expect(chain.read().entries, (first.entry, second.entry, outcome))


async def check_an_intent_and_its_claim_land_together_or_not_at_all(store: Store) -> None:
    first, second = Author("first"), Author("second")
    await land(store, *first.until_calling("a"), *second.until_calling("b"))
    _, refusal = await store.write([first.intend(0, claim("a")), second.intend(0, claim("b"))])
    expect(isinstance(refusal, KeyTaken) and refusal.holder, claim("a").claim)
    expect(
        ((await store.load(second.key)).intents, (await store.chain(second.key)).links), (set(), ())
    )
    first.finish_call()
    freed = first.append(key_ends=(EndKey(token="a", at_ms=0, state=None),))
    await land(store, freed, second.intend(0, claim("b")))
    expect(await store.unsettled_keys(None), [claim("b").claim])


async def check_a_key_expires_only_once_it_has_completed(store: Store) -> None:
    key = claim("one").claim.key
    await land(store, claim("one"), claim("theirs", tenant="acme"))
    await refuse(store, KeyTaken, claim("two", at_ms=10**9))
    await land(store, EndKey(token="one", at_ms=5, state=KeyState.IN_DOUBT))
    expect([each.state for each in await store.unsettled_keys(None)], ["in_doubt", "running"])
    expect([each.token for each in await store.unsettled_keys("acme")], ["theirs"])
    await land(store, complete("one", 1000))
    await land(store, *(EndKey(token=token, at_ms=1000, state=None) for token in ("one", "two")))
    live = await store.claim_on(key, 1099)
    expect(live and live.replay, Replay(text="Paid."))
    await refuse(store, KeyTaken, claim("two", at_ms=1099))
    expect(await store.claim_on(key, 1100), None)
    await land(store, claim("two", at_ms=1100))
    expect(await store.claim_on(key, 1100), claim("two").claim)


async def check_the_first_word_settles_a_doubt_and_leaves_a_note(store: Store) -> None:
    author = Author()
    await land(store, *author.until_calling("run", calls=2))
    first, second = author.doubt(), author.doubt()
    await land(store, claim(first.id), author.append(doubts=(first, second)))
    doubts = [OpenDoubt(author.request("run"), each) for each in (first, second)]
    expect(await store.doubts(None), doubts)
    expect(await store.doubts(None, id=second.id), doubts[1:])
    word = settle(first)
    expect(await verdicts(store, word, settle(first, "other"), word), [None, NotInDoubt, None])
    expect(await store.doubts(None), doubts[1:])
    expect((await store.chain(author.key)).read().entries, (word.entry,))
    expect(await store.unsettled_keys(None), [])
    inbox = await store.inbox(author.key)
    [note] = inbox.letters
    expect((note.event, inbox.tree.inputs), (k.PreloadHistory(messages=(word.note,)), 1))
    author.step(note.event)
    await land(store, author.append(letters=(note.key,)), author.release(NEVER, inputs_seen=1))
    await land(store, word, settle(second))
    inbox = await store.inbox(author.key)
    expect((len(inbox.letters), inbox.tree.due_ms), (1, NEVER))
