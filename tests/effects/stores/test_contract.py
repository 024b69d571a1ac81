"""What every store does."""

from typing import get_args

import pytest
from attrs import evolve

from greenroom import kernel as k
from greenroom.effects import LedgerEntry
from greenroom.effects._idempotency.records import (
    BeginKey,
    Claim,
    EndKey,
    Key,
    KeyState,
    KeyTaken,
    Replay,
)
from greenroom.effects._ledger.verifying import first_damage
from greenroom.effects._stores.errors import ApprovalClosed, DuplicateKey, LeaseLost
from greenroom.effects._stores.records import Lease, SessionKey, StoredRun, StoredSession
from greenroom.effects._stores.urls import open_store
from greenroom.effects._stores.writes import Decide, Withdraw

CANCELLED = k.RunResult(termination=k.Termination.USER_ABORT, cancel_reason=k.CancelReason.USER)


@pytest.fixture(params=["memory", "sqlite"])
async def store(request, url):
    store = await open_store(url if request.param == "sqlite" else None)
    yield store
    await store.aclose()


async def land(store, *batch):
    assert await store.write(batch) == [None] * len(batch)


async def refusal(store, write):
    (verdict,) = await store.write([write])
    return type(verdict)


async def restored(store, key):
    stored = await store.load(key)
    kernel = k.Kernel()
    if stored.checkpoint is not None:
        kernel = k.Kernel.restore(stored.checkpoint, stored.messages)
    for record in stored.tail:
        step = kernel.step(
            k.Input(
                operation_id="op", event_id="again", event=record.event, observed_at_ms=record.at_ms
            )
        )
        assert (step.step_seq, step.observations) == (record.step_seq, record.observations)
    return kernel.checkpoint(), list(kernel.history)


def live(session):
    return session.kernel.checkpoint(), list(session.kernel.history)


def decide(approval, token="token"):
    answer = k.ApprovalResult(effect_id=approval.request.id, approved=True, by="ana")
    return Decide(approval_id=approval.id, token=token, answer=answer)


async def test_a_new_store_is_empty(store):
    key = SessionKey(None, "nobody")
    assert await store.write([]) == []
    assert await store.load(key) == StoredSession()
    assert await store.history(key) == await store.stored_intents(key, ["call_2"]) == []
    assert await store.records("run", after=0, limit=9) == []
    assert await store.unfinished_runs(None) == await store.approvals(None) == []
    assert await store.run("run") is await store.run_by_key(key, "key") is None
    assert await store.approval("approval") is None


async def test_load_gives_the_checkpoint_and_only_the_steps_after_it(store, drive):
    session = drive()
    submit = session.start("run")
    session.reply(calls=["refund"])
    first = session.append(checkpoint=True)
    messages = tuple(session.kernel.history)
    session.finish_call()
    second = session.append()
    await land(store, submit, first, second)
    assert await store.load(session.key) == StoredSession(
        checkpoint=first.checkpoint,
        messages=messages,
        tail=second.records,
        observation_count=session.observed,
        epoch=1,
        runs=(submit.run,),
    )
    await land(store, session.append(checkpoint=True))
    assert (await store.load(session.key)).tail == ()
    assert await restored(store, session.key) == live(session)


async def test_history_leaves_out_the_results_of_an_open_turn(store, drive):
    session = drive()
    session.start("run")
    session.reply(calls=["refund", "refund"])
    session.finish_call(1, "second")
    await land(store, session.append(checkpoint=True))
    assert [m.role for m in await store.history(session.key)] == ["user", "assistant"]
    session.finish_call(0, "first")
    await land(store, session.append())
    assert [m.text for m in await store.history(session.key)][2:] == ["first", "second"]
    assert await restored(store, session.key) == live(session)


async def test_records_are_paged_by_observation(store, drive):
    session = drive()
    session.start("earlier")
    session.reply("Hi")
    session.start("run")
    session.step(k.ConfigureRun(instructions="A step that observes nothing."))
    session.reply("Bye")
    await land(store, session.append(checkpoint=True))
    started, _, ended = session.records[-3:]
    assert await store.records("run", after=0, limit=9) == [started, ended]
    assert await store.records("run", after=0, limit=1) == [started]
    assert await store.records("run", after=ended.first, limit=9) == [ended]
    assert await store.records("run", after=session.observed, limit=9) == []


async def test_every_write_can_be_repeated(store, drive):
    session = drive()
    batch = [*session.until_gated("run"), session.intend("call_9"), session.submit("late", key="k")]
    await land(store, *batch, Withdraw("late", CANCELLED))
    (approval,) = await store.approvals(None)
    batch += [Withdraw("late", CANCELLED), decide(approval)]
    await land(store, batch[-1])
    before = await store.load(session.key)
    await land(store, *batch, *batch)
    assert await store.load(session.key) == before
    assert await store.approvals(None) == []


async def test_only_the_newest_owner_writes(store, drive):
    session = drive()
    await land(store, session.append())
    session.start("run")
    append = session.append()
    assert await refusal(store, evolve(append, lease=Lease(1, "rival"))) is LeaseLost
    assert await refusal(store, evolve(append, after_seq=7)) is LeaseLost
    assert await refusal(store, evolve(append, lease=Lease(2, "next"), after_seq=0)) is LeaseLost
    await land(store, evolve(append, lease=Lease(2, "next")))
    assert await refusal(store, append) is LeaseLost
    assert await refusal(store, session.intend("call_2")) is LeaseLost
    assert (await store.load(session.key)).epoch == 2


async def test_a_new_owner_that_missed_a_step_starts_no_call(store, drive):
    session = drive()
    await land(store, session.append())
    stale = evolve(session.intend("call_2"), lease=Lease(2, "next"))
    await land(store, session.start("run"), session.append())
    assert await refusal(store, stale) is LeaseLost
    assert await store.stored_intents(session.key, ["call_2"]) == []


async def test_a_call_is_started_by_one_owner(store, drive):
    session = drive()
    await land(store, session.append(), session.intend("call_2"))
    session.lease = Lease(2, "next")
    assert await refusal(store, session.intend("call_2")) is LeaseLost
    assert (await store.load(session.key)).epoch == 1
    await land(store, session.intend("call_4"))
    assert (await store.load(session.key)).epoch == 2
    asked = ["call_4", "call_3", "call_2"]
    assert await store.stored_intents(session.key, asked) == ["call_4", "call_2"]


async def test_a_repeated_key_is_refused_and_fails_no_neighbour(store, drive):
    session = drive()
    batch = [session.submit("a", key="k"), session.submit("b", key="k"), session.submit("c")]
    first, second, third = await store.write(batch)
    assert (first, type(second), third) == (None, DuplicateKey, None)
    assert await store.run_by_key(session.key, "k") == StoredRun(batch[0].run)
    assert [run.id for run in await store.unfinished_runs(None)] == ["a", "c"]


async def test_a_run_ends_once(store, drive):
    session = drive()
    child = drive("child").submit("child", parent_id="run")
    await land(store, session.start("run"), session.submit("queued"), child)
    assert [run.id for run in await store.unfinished_runs(None)] == ["run", "queued"]
    session.reply("Done")
    await land(store, session.append())
    await land(store, *(Withdraw(id, CANCELLED) for id in ("run", "queued", "unknown")))
    assert (await store.run("run")).result.text == "Done"
    assert (await store.run("queued")).result == CANCELLED
    assert await store.unfinished_runs(None) == []
    assert (await store.load(session.key)).runs == ()


async def test_a_session_is_idle_at_its_last_step_until_a_run_is_submitted(store, drive):
    session = drive()
    assert not await store.is_idle_at(session.key, 0)
    await land(store, session.append())
    assert [await store.is_idle_at(session.key, step) for step in (0, 1)] == [False, True]
    await land(store, session.submit("run"))
    assert not await store.is_idle_at(session.key, 1)


async def test_the_first_decision_waits_in_the_inbox_until_it_is_journaled(store, drive):
    session = drive()
    await land(store, *session.until_gated("run"))
    (approval,) = await store.approvals(None)
    assert [approval.request] == session.pending(k.RequestApproval)
    assert await store.approval(approval.id) == approval
    decision = decide(approval)
    await land(store, decision)
    assert await refusal(store, decide(approval, "other")) is ApprovalClosed
    assert await store.approval(approval.id) is None
    assert await store.decisions(session.key) == [decision.answer]
    session.step(decision.answer)
    await land(store, session.append(), decision)
    assert await store.decisions(session.key) == []


async def test_a_withdrawn_request_takes_no_decision(store, drive):
    session = drive()
    await land(store, *session.until_gated("run"))
    (approval,) = await store.approvals(None)
    session.step(k.CancelOperation())
    await land(store, session.append())
    assert await refusal(store, decide(approval)) is ApprovalClosed


async def test_tenants_share_nothing(store, drive):
    tenants = [None, "", "0", "null", "None", "acme", "ACME", "acme\0", "acme\0b"]
    for n, tenant in enumerate(tenants):
        session = drive("ticket", tenant)
        await land(store, session.submit(f"run{n}", key="k"), *session.until_gated(f"run{n}"))
    for n, tenant in enumerate(tenants):
        key = SessionKey(tenant, "ticket")
        assert (await store.run_by_key(key, "k")).request.id == f"run{n}"
        visible = tenants if tenant is None else [tenant]
        assert [run.session.tenant for run in await store.unfinished_runs(tenant)] == visible
        assert [a.run.session.tenant for a in await store.approvals(tenant)] == visible


@pytest.mark.parametrize("text", ["a\0b", "'\"; --%_\\", "é\u2028🎭\U0010ffff\ufeff", "007"])
async def test_text_stays_as_it_is(store, drive, text):
    session = drive(text, text)
    session.lease = Lease(1, text)
    submit = evolve(session.start(text, text).run, key=text)
    await land(store, session.submit(text, key=text, prompt=text), session.append())
    await land(store, session.intend(text))
    assert await store.history(session.key) == [k.Message("user", text)]
    assert await store.run(text) == await store.run_by_key(session.key, text) == StoredRun(submit)
    assert await store.records(text, after=0, limit=9) == session.records[1:]
    assert await store.stored_intents(session.key, [text, text[0]]) == [text]
    assert await store.run(text[0]) is None


def every_kind_of_step(session):
    """Steps `session` through all that a kernel knows, pausing wherever much is pending."""

    def oldest(kind):
        return session.pending(kind)[0].id

    failure = k.Failure(k.FailureKind.SERVER, "It broke.")
    opaque = k.Opaque(origin="chat", kind="reasoning", data="Hm.")
    session.run_id = "one"
    earlier = (k.Message("user", "Hi"), k.Message("assistant", "Yes?", opaque=(opaque,)))
    session.step(k.PreloadHistory(messages=earlier))
    session.step(k.Resume(run_id="one", limits=k.Limits(turns=None, seconds=90.5)))
    yield
    session.reply("On it.", ["refund"] * 4 + ["clerk"])
    session.gate()
    session.step(k.ApprovalError(effect_id=oldest(k.RequestApproval), failure=failure))
    edit = {"approved": True, "arguments_json": '{"cents":1}', "by": "ana", "reason": "Less."}
    session.step(k.ApprovalResult(effect_id=oldest(k.RequestApproval), **edit))
    session.gate(expires_in_ms=5)
    session.step(k.PreloadHistory(messages=earlier))
    yield
    session.step(k.TimerFired(effect_id=oldest(k.SetTimer)))
    session.step(k.Interrupted(effect_id=oldest(k.ExecuteTool), started=True))
    session.step(k.BudgetRefused(effect_id=oldest(k.ExecuteTool), budget=k.Budget.TOOL_CALLS))
    session.finish_call(result=k.ResultKind.FAILED)
    yield
    session.step(k.SubAgentCompleted(effect_id=oldest(k.SpawnChild), result=CANCELLED))
    session.step(k.ProviderError(effect_id=oldest(k.CallProvider), failure=failure))
    session.start("two")
    costly = k.ToolSpec(name="refund", capability="a.b", cost=k.Amounts({"c": 0.5}), secret=True)
    session.step(
        k.PromptChanged(effect_id=oldest(k.CallProvider), instructions="", tools=(costly,))
    )
    session.reply(calls=["refund", "refund"])
    effect = k.ProposedEffect(kind="custom", payload_json="{}", risk=k.Risk.HIGH)
    question = k.Question(reason="Why?", redacted_json="{}", effect=effect)
    session.step(
        k.ApprovalRequired(effect_id=oldest(k.ExecuteTool), arguments_json="{}", question=question)
    )
    yield
    session.step(
        k.ApprovalResult(effect_id=oldest(k.RequestApproval), approved=True, standing=True)
    )
    attachments = k.Attachments(display=k.Display("Paid."), artifacts=(k.Artifact("receipt"),))
    rich = {"images": (k.Image.from_bytes(b"GIF89a"),), "attachments": attachments}
    session.step(k.ToolResult(effect_id=oldest(k.ExecuteTool), text="Paid.", **rich))
    yield
    session.step(k.CompleteRun())
    session.start("three")
    shown = k.Interrupted(effect_id=oldest(k.CallProvider), started=True, text="Well")
    session.step(k.CancelOperation(reason=k.CancelReason.DEADLINE, outcomes=(shown,)))
    yield


@pytest.mark.parametrize("checkpoint", [False, True])
async def test_every_event_and_observation_comes_back(store, drive, checkpoint):
    session = drive()
    runs = ["one", "two", "three"]
    await land(store, *map(session.submit, runs))
    for _ in every_kind_of_step(session):
        await land(store, session.append(checkpoint=checkpoint))
        assert await restored(store, session.key) == live(session)
    records = session.records
    assert {type(r.event) for r in records} == set(get_args(k.Event))
    assert {type(o) for r in records for o in r.observations} == set(get_args(k.Observation))
    assert list((await store.load(session.key)).tail) == ([] if checkpoint else records)
    stored = [r for run in runs for r in await store.records(run, after=0, limit=99)]
    assert stored == [r for r in records if r.observations]


def claim(token, *, value="k", tenant=None, at_ms=0):
    key = Key(tenant=tenant, namespace="tool", tool="refund", value=value)
    return BeginKey(claim=Claim(key=key, token=token, digest="d", lifetime_ms=100), at_ms=at_ms)


async def test_the_ledger_is_one_chain_in_which_a_repeated_write_counts_once(store, drive):
    session = drive()
    session.start("run")
    session.reply(calls=["refund", "refund"])
    batch = [session.append(), session.intend("call_2"), session.intend("call_3")]
    session.finish_call(1)
    outcome = LedgerEntry(at=9, capability="orders.write", phase="committed", effect_id="call_3")
    batch.append(evolve(session.append(), entries=(outcome,)))
    await land(store, drive("other").intend("call_2"), *batch, *batch)
    stored = await store.chain(session.key)
    assert first_damage(stored) is None
    assert stored.read().entries == (batch[1].entry, batch[2].entry, outcome)
    assert await store.sessions() == [drive("other").key, session.key]


async def test_an_intent_and_its_claim_land_together_or_not_at_all(store, drive):
    first, second = drive("first"), drive("second")
    await land(store, *[first.intend("call_2", claim("one"))] * 2)
    assert await refusal(store, second.intend("call_2", claim("two"))) is KeyTaken
    assert await store.stored_intents(second.key, ["call_2"]) == []
    assert (await store.chain(second.key)).links == ()
    await land(store, evolve(first.append(), key_ends=(EndKey(token="one", at_ms=0, state=None),)))
    await land(store, second.intend("call_2", claim("two")))


async def test_a_key_expires_only_once_it_has_completed(store):
    begin, replay = claim("one"), Replay(text="Paid.")
    key = begin.claim.key
    await land(store, begin, claim("theirs", tenant="acme"))
    assert await refusal(store, claim("two", at_ms=10**9)) is KeyTaken
    await land(store, EndKey(token="one", at_ms=5, state=KeyState.IN_DOUBT))
    assert [each.state for each in await store.unsettled_keys(None)] == ["in_doubt", "running"]
    assert [each.token for each in await store.unsettled_keys("acme")] == ["theirs"]

    await land(store, EndKey(token="one", at_ms=1000, state=KeyState.COMPLETED, replay=replay))
    await land(store, *(EndKey(token=token, at_ms=1000, state=None) for token in ("one", "two")))
    assert (await store.claim_on(key, 1099)).replay == replay
    assert await refusal(store, claim("two", at_ms=1099)) is KeyTaken
    assert await store.claim_on(key, 1100) is None
    await land(store, claim("two", at_ms=1100))
    assert (await store.claim_on(key, 1100)).token == "two"
