"""G7: a failing or slow session, child, tool or subscriber harms no other."""

import asyncio

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import Agent, ModelError, ToolError
from greenroom.simulation import Call, FunctionModel
from support.agents import Gate, Till, above, add, kinds, live_tasks, results, scripted

FAILURES = [
    RuntimeError("secret"),
    SystemExit("secret"),
    asyncio.CancelledError("secret"),
    trio.TooSlowError("secret"),
    StopAsyncIteration("secret"),
    ExceptionGroup("secret", [OSError(), KeyError()]),
]


@pytest.mark.parametrize("failure", FAILURES, ids=lambda failure: type(failure).__name__)
async def test_g7_whatever_a_tool_or_a_childs_model_raises_is_a_result(
    autojump_clock, runtime, failure
):
    async def fail(request: None = None) -> None:
        raise failure

    gate = Gate()
    neighbour = await runtime.session(gate.agent()).start("go")
    child = Agent(FunctionModel(fail), name="child")
    calls = [Call("fail"), Call("child", task="go"), Call("add", a=1, b=1)]
    session = runtime.session(scripted(calls, "done", tools=[fail, child.as_tool(), add]))
    assert (await session.run("go")).output == "done"
    assert await kinds(session) == ["failed", "failed", "ok"]
    assert "secret" not in str(await session.history())
    gate.open()
    assert (await neighbour.wait()).output == "done"
    assert "restarts" not in str(runtime.statistics())


async def test_the_model_reads_a_tool_error_and_the_path_of_each_bad_argument(
    autojump_clock, runtime
):
    async def find() -> None:
        raise ToolError("There is no order 12.")

    session = runtime.session(scripted([Call("find"), Call("add", a="1")], "", tools=[find, add]))
    await session.run("go")
    refused, invalid = await results(session)
    assert refused.text == "There is no order 12."
    assert [line.split(":")[0] for line in invalid.text.splitlines()[1:]] == ["$.a", "$.b"]


async def test_g7_stuck_sessions_and_watchers_delay_nobody(autojump_clock, runtime):
    for stuck in Gate().agent(), Till().agent(), scripted("slow", latency=3600):
        run = await runtime.session(above(stuck, copies=100)).start("go")
        await anext(run.events())
    began = trio.current_time()
    async with runtime.session(scripted("word " * 1000)).stream("go") as unread:
        assert (await unread.run.wait()).termination == "completed"
    assert trio.current_time() == began


async def test_g7_a_failing_subscriber_cancels_only_its_own_stream(autojump_clock, runtime):
    agent = scripted("one two", latency=10)
    neighbour = await runtime.session(agent).start("go")
    with pytest.raises(ZeroDivisionError):
        async with runtime.session(agent).stream("go") as events:
            _ = 1 / 0
    assert (await events.run.wait()).termination == "user_abort"
    assert (await neighbour.wait()).output == "one two"


async def test_five_permits_are_shared_fairly_with_a_fan_out_of_five_hundred(
    autojump_clock, runtime
):
    busy = peak = 0

    async def reply(request):
        nonlocal busy, peak
        busy += 1
        peak = max(peak, busy)
        await trio.sleep(1)
        busy -= 1
        return "done"

    worker, before = Agent(FunctionModel(reply, max_concurrency=5), name="worker"), live_tasks()
    crowd = await runtime.session(above(worker, copies=500)).start("go")
    await wait_all_tasks_blocked()
    began = trio.current_time()
    await runtime.session(worker).run("go")
    assert (trio.current_time() - began, peak) == (2, 5)

    outcome = await crowd.cancel()
    assert live_tasks() == before
    assert outcome.usage.model_calls == len(worker.model.requests) <= 16


async def test_a_permit_is_not_held_across_a_child_an_approval_or_a_back_off(
    autojump_clock, runtime
):
    def reply(request):
        if request.messages[0].text == "fail":
            raise ModelError("Busy.")
        if request.messages[-1].role == "tool" or request.agent == "other":
            return "done"
        return Call("clerk", task="go") if request.agent == "desk" else Call("refund", cents=1)

    model, began = FunctionModel(reply, max_concurrency=1), trio.current_time()
    clerk = Agent(model, name="clerk", tools=[Till().refund])
    await runtime.session(Agent(model, name="desk", tools=[clerk.as_tool()])).start("go")
    await runtime.session(Agent(model)).start("fail")
    await runtime.approvals.next()
    assert (await runtime.session(Agent(model, name="other")).run("go")).output == "done"
    assert trio.current_time() == began


async def test_retry_after_pauses_every_caller_of_the_model_with_jitter(autojump_clock, runtime):
    times = []

    def reply(request):
        times.append(trio.current_time())
        if len(times) == 1:
            raise ModelError("Slow down.", kind="rate_limit", retry_after=20)
        return "done"

    agent = Agent(FunctionModel(reply))
    runs = [await runtime.session(agent).start("go")]
    await trio.sleep(1)
    runs += [await runtime.session(agent).start("go") for _ in range(10)]
    assert (await runs.pop().cancel()).usage.model_calls == 0
    assert trio.current_time() - times[0] == 1
    assert [(await run.wait()).output for run in runs] == ["done"] * 10
    assert all(20 <= time - times[0] <= 25 for time in times[1:])
    assert len(set(times)) == 11


@pytest.mark.parametrize(
    ("error", "attempts"),
    [
        (ModelError("Down.", kind="server"), 4),
        (ModelError("Bad key.", kind="auth"), 1),
        (ModelError("Come back tomorrow.", kind="rate_limit", retry_after=86_400), 1),
    ],
)
async def test_retries_are_bounded_and_only_for_what_may_pass(
    autojump_clock, runtime, error, attempts
):
    agent = scripted(*[error] * 10)
    outcome = await runtime.session(agent).run("go")
    assert (str(outcome.error), len(agent.model.requests)) == (str(error), attempts)


async def test_a_tool_error_that_cannot_be_printed_is_still_a_call_that_ran(
    autojump_clock, runtime
):
    class Declined(ToolError):
        def __str__(self):
            return 402

    async def charge() -> str:
        raise Declined

    session = runtime.session(scripted(Call("charge"), "done", tools=[charge]))
    assert (await session.run("go")).usage.tool_calls == 1
    assert (await results(session))[0].text == "charge failed with Declined."


async def test_a_parent_is_told_that_its_cancelled_childs_tools_may_have_acted(
    autojump_clock, runtime
):
    gate = Gate()
    session = runtime.session(above(gate.agent()))
    run = await session.start("go")
    await gate.entered()
    await run.children[0].cancel()
    await run.wait()
    assert "may have taken effect" in (await results(session))[0].text
