"""The journal, its messages and its checkpoints."""

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._stores.contract.author import Author
from greenroom.effects._stores.contract.expecting import expect, land, refuse
from greenroom.effects._stores.errors import LeaseLost
from greenroom.effects._stores.records import StoredSession
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Submit

_SPANS = 101  # More than the SQL stores read in one query.


async def expect_restorable(store: Store, author: Author) -> None:
    """What is stored brings the author's kernel back exactly."""
    stored = await store.load(author.key)
    saved = stored.checkpoint
    kernel = k.Kernel.restore(saved, stored.messages) if saved else k.Kernel()
    for record in stored.tail:
        step = kernel.step(
            k.Input(
                operation_id="op", event_id="e", event=record.event, observed_at_ms=record.at_ms
            )
        )
        expect((step.step_seq, step.observations), (record.step_seq, record.observations))
    expect(kernel.checkpoint(), author.kernel.checkpoint())
    expect(list(kernel.history), list(author.kernel.history))
    expect(stored.observation_count, author.observed)


async def check_load_gives_the_checkpoint_and_only_the_steps_after_it(store: Store) -> None:
    author = Author()
    await land(store, author.acquire(), author.start("run"))
    author.reply("", "refund")
    first, messages = author.append(checkpoint=True), tuple(author.kernel.history)
    author.finish_call()
    second = author.append()
    await land(store, first, second)
    expected = StoredSession(
        inbox=await store.inbox(author.key),
        checkpoint=first.checkpoint,
        messages=messages,
        tail=second.records,
        observation_count=author.observed,
    )
    expect(await store.load(author.key), expected)
    await land(store, author.append(checkpoint=True))
    expect((await store.load(author.key)).tail, ())
    await expect_restorable(store, author)


async def check_load_gives_only_the_messages_at_the_spans_of_the_checkpoint(store: Store) -> None:
    author = Author()
    handoff = k.ToolSpec(name="transfer", handoff=k.HandoffTerms("clerk", "text"))
    author.step(k.ConfigureRun(tools=(handoff,)))
    for number in range(_SPANS):
        call = k.ToolCall(id=f"old {number}", name="refund")
        turn = (
            k.Message("user", f"Question {number}"),
            k.Message("assistant", "", calls=(call,)),
            k.Message("tool", "Refunded", call_id=call.id, tool="refund", result=k.ResultKind.OK),
        )
        author.step(k.PreloadHistory(messages=turn))
    writes = (author.acquire(), author.start("run"))
    author.reply("", "transfer")  # It hides every call and result, which leaves gaps.
    await land(store, *writes, append := author.append(checkpoint=True))
    assert append.checkpoint is not None and len(append.checkpoint.spans) > _SPANS
    expect((await store.load(author.key)).messages, tuple(author.kernel.history))
    expect(len(await store.history(author.key)), author.kernel.message_count)
    await expect_restorable(store, author)


async def check_history_leaves_out_the_results_of_an_open_turn(store: Store) -> None:
    author = Author()
    await land(store, *author.until_calling("run", calls=2))
    author.finish_call(1, "second")
    await land(store, author.append(checkpoint=True))
    expect([message.role for message in await store.history(author.key)], ["user", "assistant"])
    author.finish_call(0, "first")
    await land(store, author.append())
    expect([message.text for message in await store.history(author.key)][2:], ["first", "second"])
    expect([each.text for each in await store.history(author.key, after=2, limit=1)], ["first"])
    expect(await store.history(author.key, after=9), [])
    await expect_restorable(store, author)


async def check_a_message_is_found_by_its_position(store: Store) -> None:
    author = Author()
    await land(store, *author.until_calling("run", calls=2))
    author.finish_call(1, "second")
    await land(store, author.append())
    found = [await store.message(author.key, at) for at in (-1, 0, 1, 2, 3, 4, 2**70)]
    expect([each and each.text for each in found], [None, "Hello", "", None, "second", None, None])
    expect(await store.message(Author(tenant="other").key, 0), None)


async def check_records_are_paged_by_step_and_by_observation(store: Store) -> None:
    author = Author()
    earlier = author.start("earlier").run
    author.reply("Hi")
    await land(store, author.acquire(), Submit(earlier), author.start("run"))
    author.step(k.ConfigureRun(instructions="A step that observes nothing."))
    author.reply("Bye")
    await land(store, author.append(checkpoint=True))
    expect(await store.journal(author.key, after=0, limit=99), author.records)
    expect(await store.journal(author.key, after=2, limit=2), author.records[2:4])
    started, _, ended = author.records[-3:]
    expect(await store.records("run", after=0, limit=9), [started, ended])
    expect(await store.records("run", after=0, limit=1), [started])
    expect(await store.records("run", after=ended.first, limit=9), [ended])
    expect(await store.records("run", after=author.observed, limit=9), [])


async def check_a_writer_that_is_out_of_step_is_refused(store: Store) -> None:
    author = Author()
    await land(store, *author.until_calling("run", calls=2))
    intent = author.intend(1)
    author.finish_call()
    append = author.append()
    await refuse(store, LeaseLost, evolve(append, after_seq=99), evolve(intent, after_seq=99))
    await land(store, append, author.release(), author.acquire("next"))
    lease = author.lease
    await refuse(store, LeaseLost, evolve(append, lease=lease), evolve(intent, lease=lease))
    await expect_restorable(store, author)


async def check_an_intent_is_open_until_its_call_has_a_result(store: Store) -> None:
    author = Author()
    await land(store, *author.until_calling("run", calls=2))
    first, second = author.intend(0), author.intend(1)
    effect = evolve(first, intent_id=f"{first.intent_id}/effect")
    await land(store, first, effect, second)
    ids = {first.intent_id, effect.intent_id, second.intent_id}
    expect((await store.load(author.key)).intents, ids)
    author.finish_call()
    await land(store, author.append(checkpoint=True))
    expect((await store.load(author.key)).intents, {second.intent_id})
    await land(store, author.release(), author.acquire("next"), author.intend(), author.intend())
    expect((await store.chain(author.key)).length, 4)
