"""Rules, vetoes and rate limits, and how their verdicts combine."""

import pytest
import trio

from greenroom import (
    Agent,
    Constraint,
    Decision,
    Policy,
    RateLimit,
    Rule,
    load_policy,
    open_runtime,
)
from greenroom.simulation import Call
from support.agents import nap, results
from support.governed import Bank, Person, codes, governed, play

DENIED = "governance_denied"
ONE_A_MINUTE = RateLimit("pay", calls=1, seconds=60)
SMALL = Constraint("pay", "cents", max=100)


def payments(*amounts):
    return [Call("pay", cents=cents) for cents in amounts]


@pytest.mark.parametrize(
    ("policy", "allowed"),
    [
        (None, "get_a get_b set_a"),
        (Policy(), "get_a get_b set_a"),
        (Policy(default="deny"), ""),
        (Policy(rules=[Rule("*", "deny")]), ""),
        (Policy(rules=[Rule("get*", "deny")]), "set_a"),
        (Policy(rules=[Rule("*_a", "deny")]), "get_b"),
        (Policy(rules=[Rule("get", "deny")]), "get_a get_b set_a"),
        (Policy(rules=[Rule("get_a", "allow"), Rule("get*", "deny")]), "get_a set_a"),
        (Policy(rules=[Rule("get*", "deny"), Rule("get_a", "allow")]), "set_a"),
        (Policy(rules=[Rule("get*", "allow")], default="deny"), "get_a get_b"),
        (Policy(rules=[Rule("*", "allow")], vetoed=["get_b"]), "get_a set_a"),
    ],
)
async def test_the_first_rule_decides_and_the_siblings_of_a_denied_call_run(policy, allowed):
    bank, names = Bank(), ["get_a", "get_b", "set_a"]
    found = await play(governed(policy, list(map(Call, names)), tools=bank.tools(*names)))
    assert sorted(name for name, _ in bank.ran) == allowed.split()
    assert codes(found) == [None if name in allowed else DENIED for name in names]


async def test_the_model_reads_the_reason_and_a_denied_call_costs_nothing():
    policy = Policy(rules=[Rule("pay", "deny", reason="Ask the treasurer.")])
    agent = governed(policy, Call("pay"), tools=[Bank().tool()])
    assert (await agent.run("Go")).usage.tool_calls == 0
    shown = agent.model.requests[1].messages[-1]
    assert shown.text == "pay did not run: a policy denies it. Ask the treasurer."
    assert shown.result == "denied"


@pytest.mark.parametrize(
    ("more", "asked", "paid"),
    [
        ({"vetoed": ["pay"]}, 0, []),
        ({"constraints": [SMALL]}, 0, []),
        ({"rate_limits": [RateLimit("pay", calls=0, seconds=1)]}, 1, [500]),
    ],
    ids=["a veto beats it", "a constraint beats it", "it beats a rate limit"],
)
async def test_the_rank_of_asking(more, asked, paid):
    bank, person = Bank(), Person(True)
    policy = Policy(rules=[Rule("pay", "ask_user")], **more)
    await play(governed(policy, *payments(500), tools=[bank.tool()]), person)
    assert (len(person.asked), bank.cents) == (asked, paid)


async def test_the_window_slides_and_the_model_is_told_when_to_retry(autojump_clock):
    bank, policy = Bank(), Policy(rate_limits=[RateLimit("pay", calls=2, seconds=60)])
    one, two, three, four, five = payments(1, 2, 3, 4, 5)
    script = one, Call("nap", seconds=40), two, three, Call("nap", seconds=20), four, five
    found = await play(governed(policy, *script, tools=[bank.tool(), nap]))
    assert bank.cents == [1, 2, 4]
    assert found[3].text == "pay did not run: it is over its rate limit. Retry after 20 seconds."
    assert found[6].text.endswith("Retry after 40 seconds.")


async def test_a_tool_that_no_limit_names_has_none():
    bank = Bank()
    calls = [Call("look", cents=number) for number in range(100)]
    await play(governed(Policy(rate_limits=[ONE_A_MINUTE]), calls, tools=bank.tools("pay", "look")))
    assert len(bank.ran) == 100


async def test_the_tools_of_a_pattern_share_one_window():
    bank, policy = Bank(), Policy(rate_limits=[RateLimit("pay*", calls=1, seconds=60)])
    await play(
        governed(policy, Call("pay_in"), Call("pay_out"), tools=bank.tools("pay_in", "pay_out"))
    )
    assert bank.ran == [("pay_in", 0)]


@pytest.mark.parametrize("script", [payments(500, "x", 1, 2), [payments(500, "x", 1, 2)]])
async def test_a_call_that_is_denied_or_invalid_uses_no_slot(script):
    bank, policy = Bank(), Policy(constraints=[SMALL], rate_limits=[ONE_A_MINUTE])
    await play(governed(policy, *script, tools=[bank.tool()]))
    assert bank.cents == [1]


async def test_a_call_that_a_person_denies_uses_no_slot():
    bank, policy = Bank(), Policy(rate_limits=[ONE_A_MINUTE])
    agent = governed(policy, *payments(1, 2, 3), tools=[bank.tool(approval="required")])
    assert codes(await play(agent, Person(False, True))) == ["approval_denied", None, DENIED]


async def test_a_call_that_waits_for_a_person_holds_no_slot_against_its_siblings():
    bank, limit = Bank(), RateLimit("*", calls=1, seconds=60)
    policy = Policy(rules=[Rule("pay", "ask_user")], rate_limits=[limit])
    agent = governed(policy, [Call("pay"), Call("look")], tools=bank.tools("pay", "look"))
    assert codes(await play(agent, Person(False))) == ["approval_denied", None]


async def test_a_standing_grant_does_not_lift_a_rate_limit():
    bank, policy = Bank(), Policy(default="ask_user", rate_limits=[ONE_A_MINUTE])
    agent = governed(policy, *payments(1, 2), tools=[bank.tool()])
    assert codes(await play(agent, Person(Decision.approve(standing=True)))) == [None, DENIED]


async def test_a_window_is_one_sessions_and_outlasts_a_run_and_a_restart(sqlite):
    bank, policy = Bank(), Policy(rate_limits=[RateLimit("pay", calls=1, seconds=3600)])
    agent = governed(policy, *payments(1), "done", *payments(2), tools=[bank.tool()])
    for id in ("one", "one", "two"):
        async with open_runtime(store=sqlite) as runtime:
            await runtime.session(agent, id=id).run("Go")
    assert bank.cents == [1, 1]


async def test_a_sub_agent_that_was_cancelled_has_used_its_slot(runtime, autojump_clock):
    child = governed(None, Call("nap", seconds=10), name="child", tools=[nap])
    policy = Policy(rate_limits=[RateLimit("child", calls=1, seconds=60)])
    delegate = Call("child", task="Go")
    session = runtime.session(governed(policy, delegate, delegate, tools=[child.as_tool()]))
    with trio.move_on_after(1):
        await session.run("Go")
    await session.run("Again")
    assert codes(await results(session))[1] == DENIED


async def test_only_its_own_name_keeps_a_model_from_reading_its_own_results():
    def dump() -> str:
        return "x" * 60_000

    script = Call("dump"), Call("read_result", call_id="call_2")
    closed = Policy(rules=[Rule("dump", "allow")], default="deny")
    assert codes(await play(governed(closed, *script, tools=[dump]))) == [None, None]
    for named in (
        Policy(vetoed=["read_result"]),
        Policy(rate_limits=[RateLimit("read_result", calls=0, seconds=1)]),
        Policy(constraints=[Constraint("read_result", "call_id", values=["call_9"])]),
    ):
        assert codes(await play(governed(named, *script, tools=[dump]))) == [None, DENIED]


async def test_a_policy_from_a_file_is_kept(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text('[[constraints]]\ntool = "pay"\npath = "cents"\nmax = 100\n')
    bank = Bank()
    await play(governed(load_policy(path), *payments(100, 101), tools=[bank.tool()]))
    assert bank.cents == [100]


@pytest.mark.parametrize(
    "policy",
    [
        Policy(vetoed=["refund_ordre"]),
        Policy(rules=[Rule("refund-order", "deny")]),
        Policy(rate_limits=[RateLimit("refund_orders", calls=1, seconds=1)]),
    ],
)
def test_a_near_miss_of_a_tools_name_is_refused(policy):
    with pytest.raises(ValueError, match="and the agent has 'refund_order'"):
        Agent("openai:gpt-5-mini", tools=[Bank().tool("refund_order")], policy=policy)
