"""`ask_user` takes the one approval route, whatever kind of call it is about."""

import pytest

from greenroom import Constraint, Decision, Policy, RateLimit, Rule, open_runtime
from greenroom.simulation import Call
from support.agents import results
from support.governed import Bank, Person, codes, governed, play

ASK = Policy(default="ask_user")


def team(kind, policy, *, calls=1):
    """A desk that makes calls of one kind, and a bank that shows whether they went ahead."""
    bank = Bank()
    clerk = governed(None, Call("pay", cents=7), name="clerk", tools=[bank.tool()])
    call, options = {
        "tool": (Call("act", cents=7), {"tools": [bank.tool("act")]}),
        "sub-agent": (Call("act", task="Pay"), {"tools": [clerk.as_tool(name="act")]}),
        "handoff": (Call("transfer_to_clerk"), {"handoffs": [clerk]}),
    }[kind]
    rules = [Rule(call.name, policy, reason="It spends money.")]
    return governed(Policy(rules=rules), *[call] * calls, name="desk", **options), call, bank


KINDS = pytest.mark.parametrize("kind", ["tool", "sub-agent", "handoff"])


@KINDS
@pytest.mark.parametrize("approved", [True, False])
async def test_a_person_decides(kind, approved):
    (desk, call, bank), person = team(kind, "ask_user"), Person(approved)
    found = await play(desk, person)
    [request] = person.asked
    assert (request.tool, request.arguments) == (call.name, call.arguments)
    assert (request.reason, request.path) == ("It spends money.", ("desk",))
    assert (found[0].code, bank.cents) == ((None, [7]) if approved else ("approval_denied", []))


@KINDS
async def test_a_denial_asks_nobody(kind):
    desk, _, bank = team(kind, "deny")
    assert (codes(await play(desk)), bank.ran) == (["governance_denied"], [])


@KINDS
async def test_with_nobody_to_ask_the_call_is_denied(kind):
    desk, _, bank = team(kind, "ask_user")
    assert ((await desk.run("Go")).output, bank.ran) == ("done", [])
    assert "approve" in desk.model.requests[-1].messages[-1].text


@KINDS
async def test_the_wait_outlasts_a_restart(kind, sqlite):
    desk, _, bank = team(kind, "ask_user")
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(desk).start("Go")
        request = await runtime.approvals.next()
    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        [run] = await runtime.resume()
        assert (await runtime.approvals.pending(), bank.ran) == ([request], [])
        await runtime.approvals.approve(request.id)
        assert ((await run.wait()).output, bank.cents) == ("done", [7])


@KINDS
async def test_a_cancel_withdraws_the_request(kind, runtime, autojump_clock):
    desk, _, bank = team(kind, "ask_user")
    session = runtime.session(desk)
    run = await session.start("Go")
    await runtime.approvals.next()
    await run.cancel()
    [found] = await results(session)
    assert (found.result, await runtime.approvals.pending(), bank.ran) == ("not_started", [], [])


@pytest.mark.parametrize("kind", ["tool", "sub-agent"])
async def test_a_standing_grant_answers_the_later_calls(kind):
    desk, _, bank = team(kind, "ask_user", calls=3)
    person = Person(Decision.approve(standing=True))
    await play(desk, person)
    assert (len(person.asked), bank.cents) == (1, [7, 7, 7])


async def test_a_call_asks_once_for_a_policy_and_its_contract_and_needs_the_contracts_level():
    bank, person = Bank(), Person(True, Decision.approve(level=2))
    pay = bank.tool(approval="required", approval_level=2)
    await play(governed(ASK, Call("pay", cents=1), Call("pay", cents=2), tools=[pay]), person)
    assert ([request.level for request in person.asked], bank.cents) == ([2, 2], [2])


async def test_a_policy_asks_though_the_tools_own_predicate_would_not():
    bank = Bank()
    agent = governed(ASK, Call("pay"), tools=[bank.tool(approval=lambda cents: False)])
    assert codes(await play(agent, Person(False))) == ["approval_denied"]


async def test_allow_does_not_waive_a_tools_own_approval():
    policy = Policy(rules=[Rule("pay", "allow")])
    agent = governed(policy, Call("pay"), tools=[Bank().tool(approval="required")])
    assert codes(await play(agent, Person(False))) == ["approval_denied"]


async def test_nobody_is_asked_about_an_invalid_call():
    tools = [Bank().tool(), governed(None, name="clerk").as_tool()]
    agent = governed(ASK, [Call("pay", cents="many"), Call("clerk")], tools=tools)
    assert codes(await play(agent)) == ["input_invalid"] * 2


async def test_a_sub_agent_gets_the_edited_task_if_the_constraints_allow_it():
    clerk = governed(None, name="clerk")
    known = Constraint("clerk", "task", values=["Count", "File"])
    calls = [Call("clerk", task=task) for task in ("Shred", "Count", "File")]
    person = Person(*(Decision.approve(arguments={"task": task}) for task in ("Shred", "Count")))
    policy = Policy(default="ask_user", constraints=[known])
    found = await play(governed(policy, *calls, tools=[clerk.as_tool()]), person)
    assert codes(found) == ["governance_denied", "governance_denied", None]
    assert [request.messages[-1].text for request in clerk.model.requests] == ["Count"]


@pytest.mark.parametrize(
    "stricter",
    [
        Policy(vetoed=["pay"]),
        Policy(constraints=[Constraint("pay", "cents", max=1)]),
        Policy(rate_limits=[RateLimit("pay", calls=0, seconds=1)]),
    ],
)
async def test_a_policy_that_was_tightened_during_the_wait_binds_the_call(sqlite, stricter):
    bank = Bank()
    before, after = (
        governed(policy, Call("pay", cents=7), tools=[bank.tool()]) for policy in (ASK, stricter)
    )
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(before).start("Go")
        request = await runtime.approvals.next()
    async with open_runtime(store=sqlite) as runtime:
        await runtime.approvals.approve(request.id)
    async with open_runtime(store=sqlite, agents=[after]) as runtime:
        await runtime.resume()
        await (await runtime.get_run(request.run_id)).wait()
    assert bank.ran == []
