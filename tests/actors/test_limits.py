"""G6 and the clocks: what a tree may spend, and the three timeouts."""

import pytest
import trio

from greenroom import Agent, Context, Limits, ModelError, RunNotCompleted, tool
from greenroom.simulation import Call, FunctionModel
from support.agents import Gate, Till, above, add, kinds, looping, nap, results, scripted


async def test_three_turns_of_a_model_that_always_calls_a_tool_can_be_continued(
    autojump_clock, runtime
):
    agent = looping(limits=Limits(turns=3))
    session = runtime.session(agent)
    outcome = await session.run("go")
    assert (outcome.termination, outcome.text, outcome.error) == ("max_turns", "I ran out.", None)
    assert (outcome.usage.model_calls, outcome.usage.tool_calls) == (4, 3)
    assert [bool(request.tools) for request in agent.model.requests] == [True, True, True, False]
    with pytest.raises(RunNotCompleted, match="max_turns"):
        _ = outcome.output
    assert (await session.run("go on")).usage.tool_calls == 3
    assert await kinds(session) == ["ok"] * 6


async def test_a_call_in_the_closing_reply_never_runs(autojump_clock, runtime):
    session = runtime.session(scripted(*[Call("add", a=1, b=1)] * 2, tools=[add]))
    assert (await session.run("go", limits=Limits(turns=1))).termination == "max_turns"
    assert await kinds(session) == ["ok", "not_started"]


async def test_the_default_is_fifty_turns_and_a_run_may_bring_its_own_limits(
    autojump_clock, runtime
):
    calls = [Call("add", a=number, b=1) for number in range(60)]
    session = runtime.session(scripted(*calls, tools=[add]))
    assert (await session.run("go", limits=Limits(turns=2))).usage.tool_calls == 2
    assert (await session.run("go")).usage.tool_calls == 50


@pytest.mark.parametrize(("limits", "deepest"), [(Limits(), 8), (Limits(depth=2), 2)])
async def test_a_tree_is_only_so_deep(autojump_clock, runtime, limits, deepest):
    chain = [scripted("bottom", name="level10")]
    for level in reversed(range(10)):
        chain.insert(0, above(chain[0], f"level{level}"))
    assert (await runtime.session(chain[0]).run("go", limits=limits)).termination == "completed"
    assert sum(bool(agent.model.requests) for agent in chain) == deepest + 1
    assert "Limits.depth" in chain[deepest].model.requests[-1].messages[-1].text


@pytest.mark.parametrize("allowed", [0, 1, 2, 3, 5, 6, 17, 40])
async def test_g6_parallel_grandchildren_share_the_model_calls_exactly(
    autojump_clock, runtime, allowed
):
    leaf = looping()
    middle = above(leaf, "middle", copies=3)
    root = above(middle, copies=3)
    outcome = await runtime.session(root).run("go", limits=Limits(model_calls=allowed))
    made = sum(len(agent.model.requests) for agent in (root, middle, leaf))
    assert (outcome.termination, outcome.usage.model_calls, made) == (
        "call_budget",
        allowed,
        allowed,
    )
    if allowed:
        assert root.model.requests[-1].tools == ()


@pytest.mark.parametrize("allowed", [0, 1, 7, 20])
async def test_g6_parallel_grandchildren_share_the_tool_calls_exactly(
    autojump_clock, runtime, allowed
):
    ran = []

    async def count() -> None:
        ran.append(None)

    model = FunctionModel(lambda request: [Call("count")] * 2 if request.tools else "spent")
    root = above(above(Agent(model, name="leaf", tools=[count]), "middle", copies=3), copies=2)
    outcome = await runtime.session(root).run("go", limits=Limits(tool_calls=allowed))
    assert outcome.usage.tool_calls == len(ran) == allowed


async def test_g6_tokens_overshoot_only_by_the_calls_in_flight_and_the_closing_call(
    autojump_clock, runtime
):
    one_round = await runtime.session(looping()).run("task 0", limits=Limits(model_calls=2))
    leaf = looping()
    root = above(leaf, copies=5)
    outcome = await runtime.session(root).run("go", limits=Limits(tokens=one_round.usage.tokens))
    assert outcome.termination == "token_budget"
    assert len(leaf.model.requests) <= 5
    assert [bool(request.tools) for request in root.model.requests] == [True, False]


async def test_g6_a_childs_own_limits_bind_its_subtree_and_spare_its_parent(
    autojump_clock, runtime
):
    leaf = looping()
    middle = above(leaf, "middle", copies=2, limits=Limits(model_calls=6))
    session = runtime.session(above(middle, copies=2))
    outcome = await session.run("go", limits=Limits(model_calls=100))
    assert (outcome.output, outcome.usage.model_calls) == ("parent done", 2 + 2 * 6)
    assert all("call_budget" in message.text for message in await results(session))


async def test_g6_a_child_cannot_spend_more_than_its_parent_has(autojump_clock, runtime):
    root = above(looping(limits=Limits(model_calls=40)), limits=Limits(model_calls=5))
    assert (await runtime.session(root).run("go")).usage.model_calls == 5


async def test_g6_the_use_of_a_failed_child_rolls_up(autojump_clock, runtime):
    child = scripted(Call("add", a=1, b=1), ModelError("No.", kind="auth"), tools=[add])
    alone = (await runtime.session(child).run("task 0")).usage
    usage = (await runtime.session(above(child)).run("go")).usage
    assert (usage.model_calls, usage.tool_calls) == (2 + alone.model_calls, 1)
    assert usage.tokens > alone.tokens > 0


async def test_seconds_end_a_run_with_a_closing_call(autojump_clock, runtime):
    outcome = await runtime.session(looping(latency=4)).run("go", limits=Limits(seconds=10))
    assert (outcome.termination, outcome.text) == ("timeout", "I ran out.")
    assert outcome.usage.tool_calls == 3


@pytest.mark.parametrize("depth", [0, 2])
async def test_seconds_leave_out_time_spent_waiting_for_people(autojump_clock, runtime, depth):
    agent = Till().agent(limits=Limits(seconds=10))
    for level in range(depth):
        agent = above(agent, f"level{level}", limits=Limits(seconds=10))
    run = await runtime.session(agent).start("go")
    request = await runtime.approvals.next()
    await trio.sleep(3600)
    await runtime.approvals.approve(request.id)
    assert (await run.wait()).termination == "completed"


async def test_a_run_timeout_includes_waits_for_people_and_in_the_queue(autojump_clock, runtime):
    session, began = runtime.session(Till().agent()), trio.current_time()
    first = await session.start("a", timeout=20)
    assert (await session.run("b", timeout=5)).cancel_reason == "deadline"
    assert trio.current_time() - began == pytest.approx(5, abs=0.01)
    assert (await first.wait()).cancel_reason == "deadline"
    assert trio.current_time() - began == pytest.approx(20, abs=0.01)


async def test_a_model_timeout_is_retried_and_then_ends_the_run(autojump_clock, runtime):
    agent = scripted("too slow", latency=60, timeout=5, retries=2)
    outcome = await runtime.session(agent).run("go")
    assert (outcome.termination, outcome.error.kind) == ("error", "timeout")
    assert [request.attempt for request in agent.model.requests] == [0, 1, 2]


async def test_a_model_timeout_leaves_out_the_wait_for_a_permit(autojump_clock, runtime):
    child = scripted("done", latency=4, timeout=5, retries=0, max_concurrency=1)
    session = runtime.session(above(child, copies=5))
    await session.run("go")
    assert await kinds(session) == ["ok"] * 5


async def test_a_tool_timeout_is_a_result_in_doubt_and_the_run_goes_on(autojump_clock, runtime):
    gate = Gate()
    calls = [Call("wait"), Call("nap", seconds=9)]
    session = runtime.session(scripted(calls, "done", tools=[tool(gate.wait, timeout=2), nap]))
    assert (await session.run("go")).output == "done"
    assert (await kinds(session), gate.inside) == (["in_doubt", "ok"], 0)


async def test_a_tool_timeout_starts_after_approval(autojump_clock, runtime):
    session = runtime.session(Till(timeout=1).agent())
    run = await session.start("go")
    await trio.sleep(60)
    await runtime.approvals.approve((await runtime.approvals.next()).id)
    await run.wait()
    assert await kinds(session) == ["ok"]


@pytest.mark.parametrize(("for_run", "for_tool", "left"), [(30, 5, 5), (5, 30, 5), (7, None, 7)])
async def test_a_tool_at_depth_sees_the_nearest_deadline(
    autojump_clock, runtime, for_run, for_tool, left
):
    seen = []

    @tool(timeout=for_tool)
    async def look(context: Context) -> None:
        seen.append(context.deadline - context.now())

    await runtime.session(above(scripted(Call("look"), "", tools=[look]))).run("", timeout=for_run)
    assert seen == [pytest.approx(left, abs=0.01)]
