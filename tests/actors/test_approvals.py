"""G3: nothing gated runs without a decision, given for those exact arguments."""

from datetime import timedelta

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import ApprovalClosed, Decision, RunError, open_runtime
from greenroom.events import ApprovalDecided
from greenroom.simulation import Call
from support.agents import Gate, Till, above, add, kinds, live_tasks, nap, results, scripted


async def decisions(run):
    return [event async for event in run.events() if isinstance(event, ApprovalDecided)]


async def test_a_request_describes_the_call_and_its_approver_is_stored(store):
    till = Till()
    async with open_runtime(store=store) as runtime:
        session = runtime.for_tenant("acme").session(till.agent(), id="ticket")
        run = await session.start("go", metadata={"user": 7})
        request = await runtime.approvals.next()
        assert (request.tool, request.arguments) == ("refund", {"cents": 500})
        assert (request.path, request.session_id, request.run_id) == (("clerk",), "ticket", run.id)
        assert (request.tenant, request.metadata, request.expires_at) == ("acme", {"user": 7}, None)
        assert request.requested_at.timestamp() == pytest.approx(runtime.now(), abs=60)
        assert (await runtime.approvals.pending(), till.paid) == ([request], [])

        await runtime.approvals.approve(request.id, by="ana")
        assert await runtime.approvals.pending() == []
        assert ((await run.wait()).output, till.paid) == ("done", [500])
        assert [(d.verdict, d.by) for d in await decisions(run)] == [("approved", "ana")]


async def test_a_childs_counter_is_bumped_once_before_its_approval(autojump_clock, runtime):
    till, bumps = Till(), []

    async def bump() -> None:
        bumps.append(None)

    child = scripted(Call("bump"), Call("refund", cents=1), "done", tools=[bump, till.refund])
    run = await runtime.session(above(child)).start("go")
    await runtime.approvals.approve((await runtime.approvals.next()).id)
    await run.wait()
    assert (len(bumps), till.paid) == (1, [1])


async def test_a_grandchilds_gated_tool_is_approved_at_the_root_and_runs_once(
    autojump_clock, runtime
):
    till = Till()
    session = runtime.session(above(above(till.agent(), "middle"), "desk"))
    run = await session.start("go")
    request = await runtime.approvals.next()
    assert (request.path, request.root_session_id) == (("desk", "middle", "clerk"), session.id)
    assert request.run_id == run.children[0].children[0].id
    await runtime.approvals.approve(request.id)
    assert ((await run.wait()).output, till.paid) == ("desk done", [500])


async def test_cancel_withdraws_a_request_and_a_late_answer_is_refused(store):
    till = Till()
    async with open_runtime(store=store) as runtime:
        run = await runtime.session(above(till.agent())).start("go")
        request = await runtime.approvals.next()
        await run.cancel()
        assert await runtime.approvals.pending() == []
        with pytest.raises(ApprovalClosed, match="withdrawn"):
            await runtime.approvals.approve(request.id)
    assert till.paid == []


async def test_next_never_gives_a_request_that_is_closed_or_was_given(autojump_clock, runtime):
    agent = Till().agent()
    runs = [await runtime.session(agent).start("go") for _ in range(3)]
    await wait_all_tasks_blocked()
    pending = {request.run_id: request for request in await runtime.approvals.pending()}
    await runs[0].cancel()
    await runtime.approvals.deny(pending[runs[1].id].id)
    assert await runtime.approvals.next() == pending[runs[2].id]
    with pytest.raises(trio.TooSlowError), trio.fail_after(60):
        await runtime.approvals.next()


async def test_of_two_racing_answers_one_counts_and_the_other_is_refused(store):
    till, accepted = Till(), []

    async def approve(cents):
        try:
            await runtime.approvals.approve(request.id, arguments={"cents": cents})
        except ApprovalClosed:
            return
        accepted.append(cents)

    async with open_runtime(store=store) as runtime:
        run = await runtime.session(till.agent()).start("go")
        request = await runtime.approvals.next()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(approve, 1)
            nursery.start_soon(approve, 2)
        await run.wait()
    assert till.paid == accepted
    assert len(accepted) == 1


@pytest.mark.parametrize(
    ("edit", "paid", "kind"), [({"cents": 5}, [5], "ok"), ({"cents": "all"}, [], "failed")]
)
async def test_g3_an_edit_is_validated_and_shown_to_the_model(
    autojump_clock, runtime, edit, paid, kind
):
    till = Till()
    session = runtime.session(till.agent())
    run = await session.start("go")
    await runtime.approvals.approve((await runtime.approvals.next()).id, arguments=edit)
    await run.wait()
    [result] = await results(session)
    assert (till.paid, result.result) == (paid, kind)
    assert "changed the arguments" in result.text


async def test_g3_changing_a_request_changes_nothing_that_runs(autojump_clock, runtime):
    till = Till()
    run = await runtime.session(till.agent()).start("go")
    request = await runtime.approvals.next()
    request.arguments["cents"] = 10**6
    await runtime.approvals.approve(request.id)
    await run.wait()
    assert till.paid == [500]


async def test_g3_an_approval_covers_one_call_and_holds_up_no_sibling(autojump_clock, runtime):
    till, gate = Till(), Gate()
    calls = [Call("refund", cents=1), Call("refund", cents=1), Call("wait")]
    session = runtime.session(scripted(calls, "done", tools=[till.refund, gate.wait]))
    run = await session.start("go")
    await gate.entered()
    gate.open()
    await runtime.approvals.approve((await runtime.approvals.next()).id)
    await wait_all_tasks_blocked()
    [other] = await runtime.approvals.pending()
    assert till.paid == [1]
    await runtime.approvals.deny(other.id, reason="Once is enough.")
    await run.wait()
    assert sorted(await kinds(session)) == ["denied", "ok", "ok"]
    assert any("Once is enough." in message.text for message in await results(session))


async def test_g3_an_agent_can_call_only_the_tools_that_it_lists(autojump_clock, runtime):
    till = Till()
    child = scripted(Call("add", a=1, b=1), "done", name="child", tools=[till.refund])
    calls = [Call("refund", cents=1), Call("child", task="go", tools=["add"])]
    session = runtime.session(scripted(calls, "done", tools=[child.as_tool(), add]))
    await session.run("go")
    assert (await kinds(session), till.paid) == (["failed", "ok"], [])
    assert "no tool named 'add'" in child.model.requests[-1].messages[-1].text


async def test_nobody_is_asked_about_invalid_arguments(autojump_clock, runtime):
    session = runtime.session(scripted(Call("refund", cents="x"), "done", tools=[Till().refund]))
    await session.run("go")
    assert await kinds(session) == ["failed"]


async def test_a_request_expires(autojump_clock, runtime):
    till = Till(approval_timeout=60)
    session = runtime.session(till.agent())
    run = await session.start("go")
    request = await runtime.approvals.next()
    assert request.expires_at - request.requested_at == timedelta(seconds=60)
    assert (await run.wait()).output == "done"
    assert runtime.now() == pytest.approx(request.expires_at.timestamp(), abs=0.01)
    with pytest.raises(ApprovalClosed):
        await runtime.approvals.approve(request.id)
    assert (await kinds(session), till.paid) == (["denied"], [])
    assert [decision.verdict for decision in await decisions(run)] == ["expired"]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("verdict", "paid"),
    [
        (True, [500]),
        (False, []),
        (Decision.approve(arguments={"cents": 5}, by="ana"), [5]),
        (Decision.deny(reason="No."), []),
    ],
)
async def test_a_callback_answers_at_any_depth(is_async, verdict, paid):
    till, asked = Till(), []

    def answer(request):
        asked.append(request.path)
        return verdict

    async def answer_async(request):
        return answer(request)

    async with open_runtime(approve=answer_async if is_async else answer) as runtime:
        assert (await runtime.session(above(till.agent())).run("go")).output == "parent done"
    assert (asked, till.paid) == ([("parent", "clerk")], paid)


@pytest.mark.parametrize("ended_by", ["expiry", "person", "cancel"])
async def test_a_callback_that_hangs_is_cancelled_with_its_request(autojump_clock, ended_by):
    gate = Gate()

    async def hang(request):
        await gate.wait()

    async with open_runtime(approve=hang) as runtime:
        run = await runtime.session(Till(approval_timeout=60).agent()).start("go")
        await gate.entered()
        if ended_by == "person":
            await runtime.approvals.deny((await runtime.approvals.pending())[0].id)
        await (run.cancel() if ended_by == "cancel" else run.wait())
        assert (gate.entries, gate.inside) == (1, 0)


@pytest.mark.parametrize("verdict", ["no", 1, None])
async def test_g3_only_true_approves(verdict):
    till = Till()
    outcome = await till.agent().run("go", approve=lambda request: verdict)
    assert (outcome.termination, till.paid) == ("error", [])
    assert "True, False or a Decision" in str(outcome.error.__cause__)


async def test_g1_g6_a_failing_callback_ends_the_run_once_its_other_calls_have(autojump_clock):
    async def broken(request):
        await trio.sleep(1)
        raise OSError("The pager is down.")

    till, napper = Till(), scripted(Call("nap", seconds=30), "awake", name="napper", tools=[nap])
    calls = [
        Call("refund", cents=1),
        Call("refund", cents=2),
        Call("napper", task=""),
        Call("nap", seconds=20),
    ]
    agent = scripted(calls, "back", tools=[till.refund, napper.as_tool(), nap])
    async with open_runtime(approve=broken) as runtime:
        await runtime.session(scripted("ready")).run("ready?")
        before, session = live_tasks(), runtime.session(agent)
        with trio.fail_after(60):
            async with session.stream("go") as events:
                outcome = [event async for event in events][-1].outcome
                cause = (await events.run.wait()).error
        assert live_tasks() == before
        assert (outcome.termination, till.paid) == ("error", [])
        assert isinstance(cause, RunError)
        assert (outcome.usage.model_calls, outcome.usage.tool_calls) == (3, 2)
        assert await kinds(session) == ["not_started", "not_started", "ok", "ok"]
        assert await runtime.approvals.pending() == []
        assert (await session.run("again")).output == "back"
