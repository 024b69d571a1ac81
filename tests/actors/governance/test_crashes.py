"""Quotas, windows and leases hold wherever the runtime dies."""

from greenroom import Limits, Policy, RateLimit
from greenroom.simulation import Call, crash_everywhere
from support.governed import Bank, governed


def test_a_trees_quota_of_sub_agents():
    async def scenario(runtime):
        clerk = governed(None, name="clerk")
        tasks = [Call("clerk", task=task) for task in "ab"]
        middle = governed(None, tasks, name="middle", tools=[clerk.as_tool()])
        tasks = [Call("middle", task=task) for task in "ab"]
        desk = governed(None, tasks, tools=[middle.as_tool()], limits=Limits(sub_agents=3))
        assert (await runtime.session(desk).run("Go")).usage.sub_agents == 3

    assert crash_everywhere(scenario).runs > 10


def test_a_rate_limit_and_a_lease():
    async def scenario(runtime):
        bank, policy = Bank(), Policy(rate_limits=[RateLimit("pay", calls=1, seconds=86_400)])
        tools = [bank.tool(repeatable=True), bank.tool("look", mounted=False, repeatable=True)]
        script = ([Call("pay", cents=cents), Call("look", cents=cents)] for cents in (1, 2))
        session = runtime.session(governed(policy, *script, tools=tools))
        await session.mount("look", turns=1)
        await session.run("Go")
        assert set(bank.ran) == {("pay", 1), ("look", 1)}

    assert crash_everywhere(scenario).runs > 10
