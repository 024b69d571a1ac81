"""Sessions, outcomes, keys and messages that arrive during a run."""

import gc
import weakref

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import (
    Agent,
    ModelError,
    RunError,
    RunNotCompleted,
    RunNotFound,
    SessionBusy,
    open_runtime,
)
from greenroom.simulation import Call, FunctionModel
from support.agents import Gate, add, kinds, live_tasks, nap, results, scripted, transcript


async def test_a_completed_run_has_output_usage_and_history(store):
    agent = scripted(["Adding.", Call("add", a=1, b=2)], "It is 3.", tools=[add])
    async with open_runtime(store=store) as runtime:
        session = runtime.session(agent)
        outcome = await session.run("1 + 2?")
        messages = await session.history()
    assert (outcome.termination, outcome.error) == ("completed", None)
    assert outcome.output == outcome.text == "It is 3."
    assert (outcome.usage.model_calls, outcome.usage.tool_calls) == (2, 1)
    assert outcome.usage.input_tokens > outcome.usage.output_tokens > 0
    assert [message.text for message in messages] == ["1 + 2?", "Adding.", "3", "It is 3."]
    assert [(call.name, call.arguments) for call in messages[1].calls] == [
        ("add", {"a": 1, "b": 2})
    ]


async def test_the_model_sees_instructions_tools_and_the_newest_message_last(
    autojump_clock, runtime
):
    model = FunctionModel(lambda request: "ok")
    await runtime.session(Agent(model, instructions="Be brief.", tools=[add])).run("Hello")
    [request] = model.requests
    assert (request.instructions, request.messages[-1].text) == ("Be brief.", "Hello")
    assert [(spec.name, spec.description) for spec in request.tools] == [
        ("add", "Add two numbers.")
    ]


async def test_the_same_id_continues_a_conversation_even_with_another_agent(
    autojump_clock, runtime
):
    first, second = scripted("one", tools=[add]), Agent(FunctionModel(lambda request: "two"))
    await runtime.session(first, id="ticket").run("a")
    await runtime.session(second, id="ticket").run("b")
    [request] = second.model.requests
    assert ([m.text for m in request.messages], request.tools) == (["a", "one", "b"], ())
    assert await runtime.session(first).history() == []


async def test_a_failed_run_has_a_typed_error_and_keeps_its_last_reply(autojump_clock, runtime):
    script = ["Trying.", Call("add", a=1, b=1)], ModelError("Bad key.", kind="auth"), "Back."
    session = runtime.session(scripted(*script, tools=[add]))
    outcome = await session.run("go")
    assert (outcome.termination, outcome.text, outcome.error.kind) == ("error", "Trying.", "auth")
    with pytest.raises(RunNotCompleted, match="Bad key") as caught:
        _ = outcome.output
    assert caught.value.__cause__ is outcome.error
    assert (await session.run("again")).output == "Back."


async def test_an_overflow_has_its_own_termination(autojump_clock, runtime):
    outcome = await runtime.session(scripted(ModelError("Too long.", kind="overflow"))).run("go")
    assert (outcome.termination, outcome.error.kind) == ("context_overflow", "overflow")


async def test_a_bug_in_a_model_function_is_the_cause_and_its_text_is_not_stored(
    autojump_clock, runtime
):
    async def reply(request):
        raise KeyError("secret")

    outcome = await runtime.session(Agent(FunctionModel(reply))).run("go")
    assert isinstance(outcome.error, RunError)
    assert isinstance(outcome.error.__cause__, KeyError)
    assert "secret" not in str(outcome.error)


async def test_parallel_calls_overlap_and_their_results_keep_call_order(autojump_clock, runtime):
    calls = [Call("nap", seconds=seconds) for seconds in (30, 10, 20)]
    session = runtime.session(scripted(calls, "done", tools=[nap]))
    began = trio.current_time()
    await session.run("go")
    assert trio.current_time() - began == pytest.approx(30)
    assert [m.text for m in await results(session)] == ["slept 30", "slept 10", "slept 20"]


async def test_get_run_finds_a_run_live_and_ended(store):
    gate = Gate()
    async with open_runtime(store=store) as runtime:
        session = runtime.session(gate.agent())
        run = await session.start("go")
        assert await runtime.get_run(run.id) == run
        gate.open()
        outcome = await run.wait()
        found = await runtime.get_run(run.id)
        assert (found.session_id, found.agent, found.children) == (session.id, "waiter", [])
        assert await found.wait() == await found.cancel() == outcome
        with pytest.raises(RunNotFound, match="nope"):
            await runtime.get_run("nope")


async def test_a_repeated_key_gives_the_first_run_back_and_costs_nothing(store):
    agent = scripted("one", "two")
    async with open_runtime(store=store) as runtime:
        session = runtime.session(agent)
        first = await session.run("a", key="k")
        assert await session.run("a", key="k") == first
        async with session.stream("a", key="k") as events:
            assert [event async for event in events][-1].outcome == first
        assert len(agent.model.requests) == 1
        assert (await runtime.session(agent).run("a", key="k")).run_id != first.run_id


async def test_racing_retries_of_one_key_make_one_run(store):
    agent, outcomes = scripted("one", "two"), []

    async def send(delay):
        for _ in range(delay):
            await trio.lowlevel.checkpoint()
        outcomes.append(await runtime.session(agent, id="s").run("a", key="k"))

    async with open_runtime(store=store) as runtime, trio.open_nursery() as nursery:
        for delay in range(40):
            nursery.start_soon(send, delay)
    assert (len(outcomes), len(set(outcomes)), len(agent.model.requests)) == (40, 1, 1)


async def test_two_messages_during_a_slow_tool_queue_and_the_retry_is_dropped(store):
    gate = Gate()
    async with open_runtime(store=store) as runtime:
        session = runtime.session(gate.agent())
        first = await session.start("a", key="a")
        await gate.entered()
        second = await session.start("b", key="b")
        assert await session.start("a", key="a", if_busy="reject") == first
        assert await session.start("b", key="b", if_busy="interrupt") == second
        gate.open()
        await second.wait()
        texts = [text for _, text in await transcript(session)]
    assert texts == ["a", "", "through", "done", "b", "again"]


async def test_reject_refuses_only_during_a_run_and_stores_nothing(autojump_clock, runtime):
    gate = Gate()
    session = runtime.session(gate.agent())
    run = await session.start("a", if_busy="reject")
    with pytest.raises(SessionBusy, match=run.id):
        await session.start("b", if_busy="reject")
    gate.open()
    await run.wait()
    await session.run("c", if_busy="reject")
    assert [text for role, text in await transcript(session) if role == "user"] == ["a", "c"]


async def test_interrupt_cancels_the_run_and_the_queue(store):
    gate = Gate()
    async with open_runtime(store=store) as runtime:
        session = runtime.session(gate.agent())
        earlier = [await session.start("a"), await session.start("b")]
        await gate.entered()
        assert (await session.run("c", if_busy="interrupt")).output == "done"
        assert [(await run.wait()).termination for run in earlier] == ["user_abort"] * 2
        assert await kinds(session) == ["in_doubt"]
        assert [text for role, text in await transcript(session) if role == "user"] == ["a", "c"]


async def test_a_full_queue_holds_senders_back_and_keeps_their_order(autojump_clock, runtime):
    agent = scripted(*map(str, range(100)), latency=1)
    session, accepted = runtime.session(agent), []

    async def send():
        for number in range(100):
            accepted.append(await session.start(str(number)))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(send)
        await wait_all_tasks_blocked()
        assert len(accepted) == 64
    assert [(await run.wait()).output for run in accepted] == list(map(str, range(100)))


async def test_ten_thousand_finished_sessions_are_freed_and_can_be_restored(
    autojump_clock, runtime
):
    class Deps:
        pass

    agent, alive, before = scripted("one", "two"), weakref.WeakSet(), live_tasks()

    async def serve(worker):
        for number in range(100):
            alive.add(deps := Deps())
            await runtime.session(agent, id=f"{worker}-{number}").run("hi", deps=deps)

    async with trio.open_nursery() as nursery:
        for worker in range(100):
            nursery.start_soon(serve, worker)
    gc.collect()
    assert (len(alive), runtime.statistics().sessions) == (0, 0)
    assert live_tasks() == before
    assert (await runtime.session(agent, id="7-7").run("again")).output == "two"


async def test_a_session_that_waits_on_a_model_has_two_tasks(autojump_clock, runtime):
    before = live_tasks()
    await runtime.session(scripted("slow", latency=60)).start("go")
    await wait_all_tasks_blocked()
    assert len(live_tasks() - before) == 2


async def test_a_timeout_covers_the_wait_for_room_in_a_full_queue(autojump_clock, runtime):
    session = runtime.session(Gate().agent())
    for _ in range(64):
        await session.start("first")
    began = trio.current_time()
    assert (await session.run("late", timeout=5)).cancel_reason == "deadline"
    assert trio.current_time() - began == pytest.approx(5, abs=0.01)
    assert runtime.statistics().runs == 64


async def test_a_retry_that_gives_up_leaves_the_first_run_alone(autojump_clock, runtime):
    session = runtime.session(scripted("done", latency=10))
    first = await session.start("go", key="k")
    with trio.move_on_after(1):
        await session.run("go", key="k")
    async with session.stream("go", key="k"):
        pass
    assert (await first.wait()).output == "done"
