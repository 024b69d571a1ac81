"""Contracts, hooks and effects under the simulator: no false alarm, and no reach outside."""

import attrs
import pytest
import trio

from greenroom import Agent, Blocked, Hooks, Limits, Message, ModelError, Prices, ToolError, tool
from greenroom.effects import Batch, Custom, CustomExecutor, Harness, Risk, Workspace
from greenroom.simulation import (
    Call,
    Faults,
    ScriptedModel,
    SimulationError,
    cancel_everywhere,
    crash_everywhere,
    explore,
    simulate,
)


async def guarded(runtime):
    async def trim(context, request):
        await trio.sleep(1)
        return attrs.evolve(request, messages=[Message("user", "Hi"), *request.messages])

    async def judge(context, *seen):
        await trio.sleep(1)
        if context.random.random() < 0.1:
            raise Blocked("Unlucky.")

    @tool(idempotency=lambda: "once")
    async def refuse() -> None:
        raise ToolError("Shut.", nothing_happened=True)

    async def roll_out() -> Batch:
        return Batch([Custom("work"), Custom("work", risk=Risk.HIGH)], concurrency=2)

    async def work(payload, context):
        await trio.sleep(1)

    prices = Prices(input=1000, output=1000)
    script = [Call("refuse"), [Call("refuse"), Call("roll_out")], "seven", "7"]
    agent = Agent(
        [
            ScriptedModel([ModelError("Gone.", kind="not_found")], prices=prices),
            ScriptedModel(script, prices=prices),
        ],
        instructions=lambda context: "Count.",
        tools=[refuse, roll_out],
        output_type=int,
        limits=Limits(turns=3, cost=5),
        hooks=Hooks(before_model=trim, after_model=judge, before_tool=judge, after_tool=judge),
        harness=Harness(executors=[CustomExecutor("work", work)]),
    )
    return (await runtime.session(agent).run("Go")).termination


def test_hooks_fallbacks_output_types_and_batches_keep_every_guarantee():
    approve = {"approve": lambda request: True}
    endings = {simulate(guarded, seed=seed, **approve).result for seed in range(12)}
    assert endings == {"completed", "error"}
    assert explore(guarded, seeds=100, faults=Faults.typical(), **approve).faults > 100


@pytest.mark.parametrize("sweep", [cancel_everywhere, crash_everywhere])
def test_a_keyed_payment_is_made_at_most_once_however_it_is_interrupted_and_retried(sweep):
    async def scenario(runtime):
        paid = []

        @tool(idempotency=lambda order: order, cost={"payments": 1})
        async def pay(order: int) -> None:
            await trio.sleep(1)
            paid.append(order)
            await trio.sleep(1)

        agent = Agent(ScriptedModel([Call("pay", order=7), "Paid."]), tools=[pay])
        for _ in range(2):
            await runtime.session(agent).run("Pay order 7.")
        assert paid == [7] or (paid == [] and await runtime.idempotency.unsettled())

    assert sweep(scenario).runs > 10


def test_a_real_effect_is_refused_and_its_double_is_not(tmp_path):
    async def scenario(runtime):
        model = ScriptedModel([Call("read_file", path="notes.txt"), "Read."])
        await runtime.session(Agent(model, tools=[Workspace(tmp_path)])).run("Go")
        return model.requests[-1].messages[-1].text

    with pytest.raises(SimulationError, match="real world"):
        simulate(scenario)
    assert simulate(scenario, tools={"read_file": lambda path: "Buy milk."}).result == "Buy milk."


def test_secrets_stay_out_of_a_trace():
    @tool(sensitivity="secret", approval="required")
    def unlock(pin: str) -> str:
        return f"opened by {pin}"

    async def scenario(runtime):
        model = ScriptedModel([Call("unlock", pin="hush-1"), Call("leak"), "done"])
        tools = [unlock, tool(lambda: "hush-2", name="leak")]
        await runtime.session(Agent(model, tools=tools, harness=Harness(redact=["hush-2"]))).run(
            "Go"
        )

    events = simulate(scenario, approve=lambda request: True).events
    assert "unlock" in repr(events) and "hush" not in repr(events)
