"""Policies, quotas and grants across a tree of agents."""

import pytest
import trio

from greenroom import (
    BudgetGrant,
    Constraint,
    Handoff,
    Limits,
    Policy,
    RateLimit,
    Rule,
    events,
    open_runtime,
)
from greenroom.kernel import BudgetUsageReported
from greenroom.simulation import Call
from greenroom.workflows import Spawn, Workflow
from support.agents import Gate, looping, results
from support.governed import Bank, Person, codes, governed, play

SPENT = "budget_exceeded"


def over(child, policy=None, *, name, at_once=1, times=1, **options):
    turns = [[Call(child.name, task=f"{t}.{n}") for n in range(at_once)] for t in range(times)]
    return governed(policy, *turns, name=name, tools=[child.as_tool()], **options)


@pytest.mark.parametrize(
    ("above", "own", "asked", "paid"),
    [
        (Policy(vetoed=["pay"]), Policy(rules=[Rule("pay", "allow")]), 0, []),
        (Policy(rules=[Rule("pay", "allow")]), Policy(default="deny"), 0, []),
        (Policy(rules=[Rule("pay", "ask_user")]), Policy(default="deny"), 0, []),
        (Policy(rules=[Rule("pay", "ask_user")]), None, 2, [1, 500]),
        (Policy(rules=[Rule("pay", "ask_user")]), Policy(default="ask_user"), 2, [1, 500]),
        (Policy(constraints=[Constraint("pay", "cents", max=100)]), None, 0, [1]),
        (Policy(rate_limits=[RateLimit("pay", calls=1, seconds=60)]), Policy(), 0, [1]),
    ],
)
async def test_a_policy_binds_a_grandchild_and_the_worst_verdict_wins(above, own, asked, paid):
    bank, person = Bank(), Person(True, True)
    script = Call("pay", cents=1), Call("pay", cents=500)
    clerk = governed(own, *script, name="clerk", tools=[bank.tool()])
    await play(over(over(clerk, name="middle"), above, name="desk"), person)
    assert [request.path for request in person.asked] == [("desk", "middle", "clerk")] * asked
    assert bank.cents == paid


async def test_it_binds_whoever_a_child_hands_off_to_and_that_ones_children():
    bank = Bank()
    clerk = governed(None, Call("pay"), name="clerk", tools=[bank.tool()])
    calls = [Call("pay"), Call("look"), Call("clerk", task="Pay")]
    tools = [*bank.tools("pay", "look"), clerk.as_tool()]
    expert = governed(None, calls, name="expert", tools=tools)
    child = governed(None, Call("transfer_to_expert"), name="child", handoffs=[expert])
    await play(over(child, Policy(vetoed=["pay"]), name="desk"))
    assert (bank.ran, len(clerk.model.requests)) == ([("look", 0)], 2)


async def test_it_binds_the_agents_of_a_workflow():
    bank = Bank()
    clerk = governed(
        None, [Call("pay"), Call("look")], name="clerk", tools=bank.tools("pay", "look")
    )
    await play(over(Workflow("flow", [Spawn("step", clerk)]), Policy(vetoed=["pay"]), name="desk"))
    assert bank.ran == [("look", 0)]


async def test_it_binds_a_child_after_a_restart(sqlite):
    bank = Bank()
    clerk = governed(None, Call("look"), Call("pay"), name="clerk", tools=bank.tools("look", "pay"))
    desk = over(clerk, Policy(rules=[Rule("look", "ask_user")], vetoed=["pay"]), name="desk")
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(desk).start("Go")
        request = await runtime.approvals.next()
    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        [run] = await runtime.resume()
        await runtime.approvals.approve(request.id)
        await run.wait()
    assert bank.ran == [("look", 0)]


async def test_each_sub_agent_has_a_window_of_its_own():
    bank, policy = Bank(), Policy(rate_limits=[RateLimit("pay", calls=1, seconds=60)])
    clerk = governed(None, Call("pay", cents=1), Call("pay", cents=2), tools=[bank.tool()])
    await play(over(clerk, policy, name="desk", times=2))
    assert bank.cents == [1, 1]


async def test_a_handoff_brings_the_other_policy_and_resets_no_window():
    bank, policy = Bank(), Policy(rate_limits=[RateLimit("pay", calls=1, seconds=60)])
    tools, (one, two, three) = [bank.tool()], (Call("pay", cents=cents) for cents in (1, 2, 3))
    back = Call("transfer_to_desk")
    expert = governed(None, two, back, name="expert", tools=tools, handoffs=[Handoff("desk")])
    script = one, Call("transfer_to_expert"), three
    found = await play(governed(policy, *script, name="desk", tools=tools, handoffs=[expert]))
    assert codes(found) == [None] * 4 + ["governance_denied"]
    assert bank.cents == [1, 2]


def test_a_mistake_about_a_sub_agents_tool_is_caught_at_the_parent():
    middle = over(governed(None, name="clerk", tools=Bank().tools("refund")), name="middle")
    with pytest.raises(ValueError, match="has 'refund'"):
        over(middle, Policy(vetoed=["refunds"]), name="desk")
    with pytest.raises(ValueError, match="no 'cent'"):
        over(middle, Policy(constraints=[Constraint("refund", "cent", max=1)]), name="desk")


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        (Limits(), [None] * 6),
        (Limits(concurrent_sub_agents=2), [None, None, SPENT] * 2),
        (Limits(concurrent_sub_agents=0), [SPENT] * 6),
        (Limits(sub_agents=4), [None] * 4 + [SPENT] * 2),
        (Limits(sub_agents=0), [SPENT] * 6),
    ],
)
async def test_a_spawn_over_a_quota_is_refused_and_the_run_goes_on(limits, expected):
    desk = over(governed(None, name="clerk"), name="desk", at_once=3, times=2, limits=limits)
    assert codes(await play(desk)) == expected


@pytest.mark.parametrize("total", range(2, 9))
async def test_the_total_counts_the_whole_tree(total):
    clerk = governed(None, name="clerk")
    desk = over(over(clerk, name="middle", at_once=3), name="desk", at_once=2)
    outcome = await desk.run("Go", limits=Limits(sub_agents=total))
    assert (outcome.usage.sub_agents, len(clerk.model.requests)) == (total, total - 2)


@pytest.mark.parametrize(("total", "entries"), [(3, 1), (4, 2), (5, 3)])
async def test_a_restart_neither_forgets_a_sub_agent_nor_counts_it_twice(sqlite, total, entries):
    clerk = governed(None, Call("pay"), name="clerk", tools=[Bank().tool(approval="required")])
    middle = over(clerk, name="middle", times=5)
    first = governed(None, name="first")
    script = Call("first", task="Go"), Call("middle", task="Go")
    tools = [first.as_tool(), middle.as_tool()]
    desk = governed(None, *script, name="desk", tools=tools, limits=Limits(sub_agents=total))
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(desk).start("Go")
        request = await runtime.approvals.next()
    for _ in range(entries - 1):
        async with open_runtime(store=sqlite, agents=[desk]) as runtime:
            await runtime.approvals.approve(request.id)
            request = await runtime.approvals.next()
    async with open_runtime(store=sqlite, agents=[desk], approve=lambda _: True) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).usage.sub_agents == total
    assert len(clerk.model.requests) == 2 * entries


async def reports(run):
    async with run.events() as seen:
        observed = [each.observation async for each in seen if isinstance(each, events.Observed)]
    return [each for each in observed if isinstance(each, BudgetUsageReported)]


@pytest.mark.parametrize(("own", "granted"), [(None, 100), (10**6, 100), (100, 10**6)])
async def test_a_grant_only_tightens_and_its_use_is_reported(runtime, autojump_clock, own, granted):
    session = runtime.session(looping(limits=Limits(tokens=own)))
    run = await session.start("Go", grant=BudgetGrant("r1", tokens=granted))
    outcome = await run.wait()
    used = BudgetUsageReported(
        reservation_id="r1", tokens=outcome.usage.tokens, sub_agents=0, rounds=0
    )
    assert (outcome.termination, await reports(run)) == ("token_budget", [used])


async def test_a_grant_binds_the_tree_and_is_reported_after_a_cancel(runtime, autojump_clock):
    gate = Gate()
    session = runtime.session(over(over(gate.agent(), name="middle", at_once=3), name="desk"))
    run = await session.start("Go", grant=BudgetGrant("r1", sub_agents=3))
    await trio.sleep(1)
    await run.cancel()
    [report] = await reports(run)
    assert (gate.entries, report.sub_agents, len(await results(session))) == (2, 3, 1)


async def test_a_grant_is_for_one_run(runtime, autojump_clock):
    clerk = governed(None, name="clerk")
    delegate = Call("clerk", task="Go")
    session = runtime.session(governed(None, delegate, "done", delegate, tools=[clerk.as_tool()]))
    await session.run("Go", grant=BudgetGrant("r1", sub_agents=0))
    assert await reports(await session.start("Again")) == []
    assert codes(await results(session)) == [SPENT, None]
