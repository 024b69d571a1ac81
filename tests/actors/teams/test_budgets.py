"""Named budgets that sessions share."""

import pytest
import trio

from greenroom import Agent, Limits, Prices, RuntimeClosed, open_runtime
from greenroom.events import BudgetEmpty
from greenroom.simulation import (
    Call,
    Faults,
    FunctionModel,
    ScriptedModel,
    cancel_everywhere,
    crash_everywhere,
    explore,
)
from greenroom.teams import message_tools
from support.agents import add, scripted

# The reply "ok" is counted as some tokens, and nothing else has a price.
PRICES = Prices(input=0, output=1_000_000)


def priced(*script, name="agent", tools=(), **options):
    return scripted(*script or ["ok"], name=name, tools=tools, prices=PRICES, **options)


async def cost_of_a_call(runtime):
    return (await runtime.session(priced()).run("go")).usage.cost


async def test_calls_wait_when_it_is_empty_and_go_on_when_it_is_raised(
    runtime, autojump_clock, caplog
):
    price, budget = await cost_of_a_call(runtime), runtime.budget("team")
    await budget.set(cost=3 * price)
    agent = priced(max_concurrency=1)
    runs = [await runtime.session(agent).start("go", budget=budget) for _ in range(8)]
    await budget.wait_empty()
    await trio.sleep(3600)
    status = await budget.status()
    assert (status.cost, status.spent_cost, status.empty) == (3 * price, 3 * price, True)
    assert len(status.waiting) == 5 and set(status.waiting) < {run.id for run in runs}
    assert caplog.messages == ["Model calls wait until budget 'team' is raised."]

    # Those that wait hold no permit.
    assert (await runtime.session(agent).run("free")).output == "ok"

    await budget.raise_by(cost=2 * price)
    await trio.sleep(3600)
    assert len((await budget.status()).waiting) == 3
    await budget.set(cost=100 * price)
    outcomes = [await run.wait() for run in runs]
    status = await budget.status()
    assert (status.spent_cost, status.empty, status.waiting) == (8 * price, False, ())
    assert status.spent_tokens == sum(outcome.usage.tokens for outcome in outcomes)


async def test_a_wait_is_seen_by_watchers_and_can_be_cancelled(runtime, autojump_clock):
    await runtime.budget("team").set(tokens=0)
    agent = scripted("ok")
    first = await runtime.session(agent).start("go", budget="team")
    second = await runtime.session(agent).start("go", budget="team")
    for _ in ("early", "late"):
        seen = []
        with trio.move_on_after(60):
            async for event in first.events():
                seen.append(event)
        assert [event.kind for event in seen] == ["run_started", "budget_empty"]
        assert seen[-1].budget == "team"
    outcome = await first.cancel()
    assert (outcome.termination, outcome.usage.model_calls) == ("user_abort", 0)
    await runtime.budget("team").raise_by(tokens=1)
    assert (await second.wait()).output == "ok"


async def test_it_overshoots_only_by_the_calls_in_flight(runtime, autojump_clock):
    price, budget = await cost_of_a_call(runtime), runtime.budget("team")
    await budget.set(cost=10 * price)
    agent = priced(latency=1, max_concurrency=4)
    for _ in range(100):
        await runtime.session(agent).start("go", budget=budget)
    await trio.sleep(3600)
    assert 10 <= len(agent.model.requests) <= 10 + 3


async def test_children_and_messages_draw_on_it_too(runtime, autojump_clock):
    reader, helper = priced(name="reader"), priced(name="helper")
    calls = [Call("helper", task="help"), Call("ask_agent", to="reader", text="read")]
    boss = priced(calls, "ok", tools=[helper.as_tool(), *message_tools(ask=[reader])])
    await runtime.budget("team").set(cost=1000)
    outcome = await runtime.session(boss).run("go", budget="team")
    spent = (await runtime.budget("team").status()).spent_cost
    assert outcome.usage.model_calls == 3
    assert spent == outcome.usage.cost + await cost_of_a_call(runtime)


async def test_a_batch_stops_at_its_cap_and_goes_on(runtime, autojump_clock):
    price, budget = await cost_of_a_call(runtime), runtime.budget("team")
    await budget.set(cost=5 * price)
    for done in (5, 12):
        async with runtime.map(priced(), ["a"] * 12, name="j", concurrency=1, budget=budget) as job:
            with trio.move_on_after(3600):
                async for _ in job:
                    pass
        assert (job.progress.completed, (await budget.status()).spent_cost) == (done, done * price)
        await budget.raise_by(cost=100 * price)


@pytest.mark.parametrize("options", [{"timeout": 5}, {"limits": Limits(seconds=5)}])
async def test_an_empty_budget_does_not_time_out_the_rest_of_a_batch(
    runtime, autojump_clock, options
):
    budget = runtime.budget("team")
    await budget.set(cost=3 * await cost_of_a_call(runtime))
    async with runtime.map(priced(), ["a"] * 9, concurrency=1, budget=budget, **options) as job:
        with trio.move_on_after(3600):
            async for _ in job:
                pass
        assert job.progress.done == 3
        await budget.raise_by(cost=1000)
        assert [result.completed async for result in job] == [True] * 6


async def test_another_runtime_sees_who_waits_and_raises_it(durable):
    async with open_runtime(store=durable) as worker, open_runtime(store=durable) as office:
        budget = office.budget("team")
        await budget.set(tokens=1)
        agent = scripted(Call("add", a=1, b=2), "ok", tools=[add])
        async with worker.session(agent).stream("go", budget="team") as events:
            async for event in events:
                if isinstance(event, BudgetEmpty):
                    await budget.wait_empty()
                    assert (await budget.status()).waiting == (events.run.id,)
                    await budget.raise_by(tokens=10_000)
        assert (await budget.status()).spent_tokens == event.outcome.usage.tokens


async def test_a_run_keeps_its_budget_across_a_restart(sqlite):
    agent = scripted("ok")
    async with open_runtime(store=sqlite) as runtime:
        await runtime.budget("team").set(tokens=0)
        await runtime.session(agent).start("go", budget="team")
    assert agent.model.requests == []
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        await runtime.budget("team").set(tokens=1)
        tokens = (await run.wait()).usage.tokens
        await runtime.budget("team").set(tokens=1)
        assert (await runtime.budget("team").status()).spent_tokens == tokens > 0


async def test_waiters_share_one_look_at_the_store(runtime, autojump_clock, monkeypatch):
    store, reads = runtime._link.core.services.store, []
    await runtime.budget("team").set(tokens=0)
    monkeypatch.setattr(store, "shared", True)
    for _ in range(50):
        await runtime.session(scripted("ok")).start("go", budget="team")
    await trio.sleep(1)
    read = store.budget
    monkeypatch.setattr(store, "budget", lambda key: reads.append(key) or read(key))
    await trio.sleep(2)
    assert 0 < len(reads) <= 11


async def test_each_tenant_has_its_own(runtime, autojump_clock):
    acme, zeta = runtime.for_tenant("acme"), runtime.for_tenant("zeta")
    await acme.budget("team").set(tokens=1000)
    with pytest.raises(ValueError, match="no budget 'zeta/team'"):
        await zeta.session(scripted("ok")).run("go", budget="team")
    await zeta.budget("team").set(tokens=1000)
    with pytest.raises(ValueError, match="its own tenant"):
        await zeta.session(scripted("ok")).run("go", budget=acme.budget("team"))
    await zeta.session(scripted("ok")).run("go", budget="team")
    assert (await acme.budget("team").status()).spent_tokens == 0


async def test_money_cannot_bind_a_model_without_prices(runtime, autojump_clock):
    budget, unpriced = runtime.budget("team"), scripted("ok", name="child")
    await budget.set(cost=5)
    for agent in (unpriced, priced(tools=[unpriced.as_tool()])):
        with pytest.raises(ValueError, match="has no prices"):
            await runtime.session(agent).run("go", budget=budget)

    await budget.set(tokens=0)
    run = await runtime.session(unpriced).start("go", budget=budget)
    await budget.set(cost=5)
    assert "has no prices" in str((await run.wait()).error)
    assert unpriced.model.requests == []


@pytest.mark.parametrize(
    "amounts",
    [{}, {"cost": -1}, {"cost": float("nan")}, {"cost": "5"}, {"cost": 1e10}, {"tokens": 1.5}],
)
async def test_bad_amounts_are_refused(runtime, autojump_clock, amounts):
    with pytest.raises(ValueError, match=r"[Gg]ive"):
        await runtime.budget("team").set(**amounts)


async def test_only_a_limit_that_exists_can_be_raised(runtime, autojump_clock):
    budget = runtime.budget("team")
    for operation in (budget.status, budget.wait_empty, lambda: budget.raise_by(cost=1)):
        with pytest.raises(ValueError, match="no budget 'team'"):
            await operation()
    await budget.set(tokens=5)
    with pytest.raises(ValueError, match="no limit on cost"):
        await budget.raise_by(cost=1, tokens=1)
    assert (await budget.status()).tokens == 5


async def spend_and_raise(runtime):
    budget = runtime.budget("team")
    await budget.set(tokens=1)
    child = Agent(FunctionModel(lambda request: "helped"), name="child")
    model = ScriptedModel([Call("child", task="help"), "ok"], latency=1)
    run = await runtime.session(Agent(model, tools=[child.as_tool()])).start("go", budget=budget)
    await trio.sleep(100)
    await budget.raise_by(tokens=1000)
    outcome, status = await run.wait(), await budget.status()
    assert (status.tokens, status.spent_tokens) == (1001, outcome.usage.tokens)


@pytest.mark.parametrize("sweep", [crash_everywhere, cancel_everywhere])
def test_each_stored_reply_is_charged_exactly_once(sweep):
    assert sweep(spend_and_raise).runs > 20


def test_a_write_that_is_repeated_counts_once():
    explore(spend_and_raise, seeds=40, faults=Faults(store_failure=0.3, slow_store=0.2))


async def test_closing_the_runtime_ends_a_wait(autojump_clock):
    async def wait(budget):
        with trio.fail_after(60), pytest.raises(RuntimeClosed):
            await budget.wait_empty()

    async with trio.open_nursery() as nursery, open_runtime() as runtime:
        await runtime.budget("team").set(tokens=1)
        nursery.start_soon(wait, runtime.budget("team"))
        await trio.sleep(1)
