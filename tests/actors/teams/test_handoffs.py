"""One agent passes the conversation to another."""

import pytest

from greenroom import Agent, Handoff, Limits, Memory, Policy, open_runtime, tool
from greenroom.effects import Harness
from greenroom.events import Observed
from greenroom.kernel import HandedOff
from greenroom.simulation import Call, FunctionModel


def saying(*items):
    """Gives its items in order, whatever the session."""
    remaining = list(items)
    return FunctionModel(lambda request: remaining.pop(0))


async def look_up(order: int) -> str:
    return "card 4242"


@tool(approval="required")
async def refund(order: int) -> str:
    return "refunded"


def desk(billing, *first, **options):
    model = saying(*first, Call("transfer_to_billing", reason="A refund."))
    return Agent(model, name="triage", tools=[look_up], handoffs=[billing], **options)


def texts_shown_to(agent):
    return [message.text for message in agent.model.requests[0].messages]


async def test_the_next_agent_answers_with_its_own_instructions_and_tools():
    billing = Agent(saying("Refunded."), name="billing", instructions="Bill.", tools=[refund])
    async with open_runtime() as runtime, runtime.session(desk(billing)).stream("Hi") as events:
        seen = [event.observation async for event in events if isinstance(event, Observed)]
        outcome = await events.run.wait()
    [request] = billing.model.requests
    assert (request.agent, request.instructions) == ("billing", "Bill.")
    assert [spec.name for spec in request.tools] == ["refund"]
    assert (outcome.output, outcome.speaker, outcome.usage.model_calls) == (
        "Refunded.",
        "billing",
        2,
    )
    assert seen == [HandedOff(agent="billing")]


async def test_the_session_remembers_who_has_it_across_a_restart(tmp_path):
    model = saying(Call("refund", order=1), "Done.", "Still me.", Call("transfer_to_triage"))
    billing = Agent(model, name="billing", tools=[refund], handoffs=["triage"])
    triage = Agent(saying(Call("transfer_to_billing"), "Back."), name="triage", handoffs=[billing])
    options = {"store": f"sqlite:///{tmp_path}/s.db", "agents": [triage]}
    async with open_runtime(**options) as runtime:
        await runtime.session(triage, id="t").start("Hi")
        request = await runtime.approvals.next()
        assert request.path == (await anext(runtime.events())).path == ("triage", "billing")
    async with open_runtime(**options) as runtime:
        [run] = await runtime.resume()
        await runtime.approvals.approve(request.id)
        assert (await run.wait()).output == "Done."
    async with open_runtime(**options) as runtime:
        session = runtime.session(triage, id="t")
        assert (await session.run("And?")).output == "Still me."
        outcome = await session.run("Something else.")
        assert (outcome.output, outcome.speaker) == ("Back.", "triage")


async def test_if_the_speaker_is_gone_the_first_agent_takes_over():
    async with open_runtime() as runtime:
        await runtime.session(desk(Agent(saying("Yes."), name="billing")), id="t").run("Hi")
        outcome = await runtime.session(Agent(saying("Me."), name="triage"), id="t").run("Hi")
    assert (outcome.output, outcome.speaker) == ("Me.", None)


@pytest.mark.parametrize(
    ("limits", "ending"), [(Limits(), "max_turns"), (Limits(model_calls=7), "call_budget")]
)
async def test_two_agents_that_hand_off_to_each_other_are_stopped(limits, ending):
    def passing(to):
        return FunctionModel(
            lambda request: Call(f"transfer_to_{to}") if request.tools else "Stuck."
        )

    pong = Agent(passing("ping"), name="pong", handoffs=["ping"], limits=Limits(turns=None))
    outcome = await Agent(passing("pong"), name="ping", handoffs=[pong], limits=limits).run("Go.")
    assert (outcome.termination, outcome.text) == (ending, "Stuck.")
    assert outcome.usage.model_calls == (limits.model_calls or 51)


@pytest.mark.parametrize(
    ("history", "earlier", "results"),
    [("all", True, True), ("text", True, False), ("task", False, False)],
)
async def test_history_can_be_filtered(history, earlier, results):
    billing = Agent(saying("Yes."), name="billing")
    triage = desk(Handoff(billing, history=history), "Hello.", Call("look_up", order=1))
    async with open_runtime() as runtime:
        session = runtime.session(triage)
        await session.run("I am Ada.")
        await session.run("Refund it.")
        assert len(await session.history()) == 8 + (history != "all")
    shown = texts_shown_to(billing)
    assert ("I am Ada." in shown, "card 4242" in shown) == (earlier, results)
    assert "Refund it." in shown
    assert history == "all" or "A refund." in shown[-1]


@pytest.mark.parametrize("history", ["all", "text", "task"])
async def test_the_reason_stays_in_view(history):
    billing = Agent(saying(Call("look_up", order=1), "Yes."), name="billing", tools=[look_up])
    model = saying(Call("transfer_to_billing", reason="Order 12."))
    await Agent(model, handoffs=[Handoff(billing, history=history)]).run("Hi")
    assert ["Order 12." in repr(each.messages) for each in billing.model.requests] == [True, True]


@pytest.mark.parametrize("history", ["all", "text", "task"])
@pytest.mark.parametrize("first", [None, Memory()])
async def test_the_next_agent_recalls_and_is_shown_each_memory_once(history, first):
    billing = Agent(saying("Yes."), name="billing", memory=Memory())
    model = saying(Call("transfer_to_billing"))
    triage = Agent(model, handoffs=[Handoff(billing, history=history)], memory=first)
    async with open_runtime() as runtime:
        await runtime.memory().write("refunds", "Refunds go to her card.")
        await runtime.session(triage).run("A refund, please.")
    assert sum("her card" in text for text in texts_shown_to(billing)) == 1


async def test_what_a_filter_hid_cannot_be_read():
    async def dump() -> str:
        return "card 4242 " * 10_000

    billing = Agent(saying(Call("read_result", call_id="call_2"), "No."), name="billing")
    model = saying(Call("dump"), Call("transfer_to_billing"))
    await Agent(model, tools=[dump], handoffs=[Handoff(billing, history="task")]).run("Hi")
    assert not any("4242" in message.text for message in billing.model.requests[-1].messages)


async def test_the_other_calls_of_the_turn_finish_and_only_the_first_handoff_counts():
    billing, sales = (Agent(saying(name), name=name) for name in ("billing", "sales"))
    calls = [Call("transfer_to_billing"), Call("transfer_to_sales"), Call("look_up", order=1)]
    triage = Agent(saying(calls), tools=[look_up], handoffs=[billing, sales])
    assert (await triage.run("Hi")).output == "billing"
    assert [m.result for m in billing.model.requests[0].messages[2:]] == ["ok", "denied", "ok"]


async def test_whoever_answers_gives_the_first_agents_type_of_output():
    billing = Agent(saying("three", "[3]"), name="billing")
    assert (await desk(billing, output_type=list[int]).run("Hi")).output == [3]


async def test_a_parent_binds_whoever_has_its_childs_conversation():
    script = ([Call("look_up", order=1), Call("refund", order=1)], "Done.")
    billing = Agent(saying(*script), name="billing", tools=[look_up, refund])
    parent = Agent(
        saying(Call("triage", task="x"), "Over."),
        tools=[desk(billing).as_tool()],
        policy=Policy(vetoed=["refund"]),
        harness=Harness(redact=["4242"]),
    )
    await parent.run("Hi", approve=lambda request: True)
    looked, refunded = billing.model.requests[-1].messages[-2:]
    assert (looked.text, refunded.code) == ("card [REDACTED]", "governance_denied")


async def test_mistakes_are_named():
    model = saying()
    with pytest.raises(ValueError, match="hands off to 'triag'"):
        await desk(Agent(model, name="billing", handoffs=["triag"])).run("Hi")
    with pytest.raises(ValueError, match="two agents named 'triage'"):
        await desk(Agent(model, name="billing", handoffs=[Agent(model, name="triage")])).run("Hi")
    with pytest.raises(ValueError, match="transfer_to_a"):
        Agent(model, handoffs=["a", "a"])
    with pytest.raises(TypeError, match="goes to an Agent"):
        Agent(model, handoffs=[look_up])
    with pytest.raises(ValueError, match="'text'"):
        Handoff("a", history="none")
