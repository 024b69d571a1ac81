"""What tools cost, what models cost, and runs that cost nothing."""

import pytest
import trio

from greenroom import Agent, Hooks, Limits, ModelError, Prices, open_runtime, tool
from greenroom.simulation import Call, ScriptedModel
from support.agents import Till, above, add, results, scripted

A_UNIT_A_TOKEN = Prices(input=1_000_000, output=1_000_000)


@tool(cost={"credits": 0.1})
async def search() -> str:
    await trio.sleep(1)
    return "found"


async def test_a_tree_shares_one_budget_that_can_be_reached_exactly(runtime, autojump_clock):
    child = scripted([Call("search")] * 2, "done", name="child", tools=[search])
    parent = above(child, copies=3, limits=Limits(spend={"credits": 0.3}))
    outcome = await runtime.session(parent).run("Go")
    assert (outcome.termination, outcome.usage.tool_calls) == ("completed", 3)
    assert outcome.usage.spend == {"credits": 0.3}


async def test_an_axis_with_no_limit_has_none_to_spend_and_other_tools_go_on(
    runtime, autojump_clock
):
    script = [Call("search"), Call("add", a=1, b=1)], "done"
    session = runtime.session(scripted(*script, tools=[search, add]))
    assert (await session.run("Go", limits=Limits(spend={"calls": 5}))).output == "done"
    refused, added = await results(session)
    assert (refused.result, refused.code, added.text) == ("denied", "budget_exceeded", "2")
    assert "credits" in refused.text


async def test_what_was_spent_is_still_spent_after_a_restart(sqlite):
    till = Till(cost={"credits": 1})
    script = Call("refund", cents=1), Call("refund", cents=2), "done"
    agent = scripted(*script, tools=[till.refund], limits=Limits(spend={"credits": 1}))
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(agent).start("Go")
        await runtime.approvals.approve((await runtime.approvals.next()).id)
        await runtime.approvals.next()
    async with open_runtime(store=sqlite, agents=[agent], approve=lambda _: True) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).usage.spend == {"credits": 1}
    assert till.paid == [1]


@pytest.mark.parametrize("spend", [{"Credits": 1}, {"a": -1}, {"a": float("nan")}, {"a": True}, 5])
def test_a_bad_budget_is_refused(spend):
    with pytest.raises(ValueError, match="spend"):
        Limits(spend=spend)


async def test_cost_rolls_up_and_a_money_limit_earns_the_closing_call(runtime, autojump_clock):
    script = [Call("add", a=1, b=1)] * 20
    child = scripted(*script, name="child", tools=[add], prices=A_UNIT_A_TOKEN)
    script = Call("child", task="Add."), "I ran out."
    parent = scripted(*script, tools=[child.as_tool()], prices=A_UNIT_A_TOKEN)
    outcome = await runtime.session(parent).run("Go", limits=Limits(cost=200))
    assert (outcome.termination, outcome.text) == ("cost_budget", "I ran out.")
    assert outcome.usage.cost == outcome.usage.tokens >= 200
    assert 0 < outcome.usage.tool_calls < 20


async def test_an_unpriced_model_has_no_cost_and_takes_no_money_limit(runtime, autojump_clock):
    assert (await runtime.session(scripted("Hi")).run("Go")).usage.cost is None
    free, limit = scripted("Hi", name="free"), Limits(cost=1)
    priced = ScriptedModel(["Hi"], prices=A_UNIT_A_TOKEN)
    for agent in (
        scripted("Hi", limits=limit),
        Agent(priced, tools=[free.as_tool()], limits=limit),
        Agent([priced, free.model], limits=limit),
        Agent(priced, tools=[scripted("Hi", name="limited", limits=limit).as_tool()]),
    ):
        with pytest.raises(ValueError, match=r"has no prices.*prices=Prices"):
            await runtime.session(agent).run("Go")


async def test_the_next_model_is_tried_once_the_first_has_had_its_retries(runtime, autojump_clock):
    first = ScriptedModel([ModelError("Down.")] * 9, retries=1)
    second = ScriptedModel([ModelError("No key.", kind="auth")])
    third = ScriptedModel(["Here."], prices=A_UNIT_A_TOKEN)
    outcome = await runtime.session(Agent([first, second, third])).run("Go")
    assert [len(model.requests) for model in (first, second, third)] == [2, 1, 1]
    assert (outcome.output, outcome.usage.model_calls) == ("Here.", 1)
    assert outcome.usage.cost == outcome.usage.tokens

    outcome = await runtime.session(Agent([first, second])).run("Go")
    assert (outcome.error.kind, str(outcome.error)) == ("auth", "No key.")


async def test_a_dry_run_checks_everything_and_runs_nothing_at_any_depth(store):
    till, asked = Till(cost={"credits": 1}, idempotency=lambda cents: cents), []
    calls = [Call("refund", cents=1), Call("refund", cents=2), Call("refund", cents="x")]
    clerk = scripted(calls, "done", name="clerk", tools=[till.refund])
    agent = above(clerk, limits=Limits(spend={"credits": 1}))

    async def approve(request):
        asked.append(request)
        return True

    async with open_runtime(store=store, approve=approve) as runtime:
        outcome = await runtime.session(agent).run("Go", dry_run=True)
        assert (till.paid, outcome.usage.tool_calls, outcome.usage.spend) == ([], 0, {})
        assert [request.dry_run for request in asked] == [True, True]
        child = runtime.session(clerk, id=asked[0].session_id)
        codes = [message.code for message in await results(child)]
        assert "input_invalid" in codes and codes.count("dry_run") == 2
        phases = sorted(entry.phase for entry in (await child.ledger()).entries)
        assert phases == ["dry-run", "dry-run", "failed"]
        await runtime.session(agent).run("Go")
    assert len(till.paid) == 1


async def test_a_paused_model_with_no_retries_is_not_waited_for(runtime, autojump_clock, caplog):
    busy = ScriptedModel([ModelError("Busy.", kind="rate_limit", retry_after=200)] * 2, retries=0)
    agent = Agent([busy, ScriptedModel([Call("add", a=1, b=1), "done"])], tools=[add])
    assert (await runtime.session(agent).run("Go", timeout=100)).output == "done"
    assert len(busy.requests) == 1 and "Busy." in caplog.text


async def test_a_model_that_was_passed_over_is_not_blamed_for_a_hook():
    models = [ScriptedModel([ModelError("No key.", kind="auth")]), ScriptedModel(["Hi."])]
    outcome = await Agent(models, hooks=Hooks(after_model=lambda *_: 1 / 0)).run("Go")
    assert str(outcome.error).startswith("A hook")
