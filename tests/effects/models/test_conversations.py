"""Whole runs, against a provider of each protocol."""

import json

import pytest

from greenroom import Agent, Handoff, Limits, open_runtime, tool
from support.provider.protocols import CHAT, MESSAGES, PROTOCOLS, RESPONSES, each_protocol

SIGNATURE = "c2ln/+=\N{SNOWMAN}"


def ship() -> str:
    return "Shipped."


def in_turn(*replies):
    remaining = iter(replies)
    return lambda body: next(remaining)


def holds(body, value):
    return json.dumps(value) in json.dumps(body)


@each_protocol
async def test_an_opaque_block_goes_back_unchanged_after_a_restart(protocol, tmp_path):
    def answer(body):
        if not holds(body, "Shipped."):
            return protocol.reply("", ("ship", "p1"), signature=SIGNATURE)
        sent = json.dumps(protocol.history(body))
        assert sent.index(json.dumps(protocol.signed(SIGNATURE))) < sent.index('"p1"')
        return protocol.reply("Done.")

    def agent():
        return Agent(protocol.model(provider), name="a", tools=[tool(ship, approval="required")])

    store = f"sqlite:///{tmp_path}/runs.db"
    async with protocol.serving(answer) as provider:
        async with open_runtime(store=store) as runtime:
            await runtime.session(agent()).start("Ship it.")
            await runtime.approvals.next()
        async with open_runtime(store=store, agents=[agent()]) as runtime:
            [run] = await runtime.resume()
            [request] = await runtime.approvals.pending()
            await runtime.approvals.approve(request.id)
            assert (await run.wait()).output == "Done."
    assert len(provider.requests) == 2


@each_protocol
@pytest.mark.parametrize("reader", PROTOCOLS, ids=lambda protocol: protocol.name)
async def test_another_model_gets_the_history_without_the_reasoning(protocol, reader, tmp_path):
    first = protocol.reply("Wait.", ("ship", "functions.ship:0"), signature=SIGNATURE)
    for speaker, replies in (protocol, [first, protocol.reply("A")]), (reader, [reader.reply("B")]):
        async with (
            speaker.serving(in_turn(*replies)) as provider,
            open_runtime(store=f"sqlite:///{tmp_path}/runs.db") as runtime,
        ):
            agent = Agent(speaker.model(provider, f"m{len(replies)}"), name="a", tools=[ship])
            outcome = await runtime.session(agent, id="s").run("Go.")
    assert outcome.output == "B"
    assert holds(provider.requests, "Shipped.")
    assert not holds(provider.requests, SIGNATURE)


@each_protocol
@pytest.mark.parametrize("reader", PROTOCOLS, ids=lambda protocol: protocol.name)
@pytest.mark.parametrize("history", ["all", "text", "task"])
async def test_a_handoff_leaves_the_reasoning_behind(protocol, reader, history):
    replies = in_turn(
        protocol.reply("Hello.", signature=SIGNATURE),
        protocol.reply("Wait.", ("ship", "p1"), ("transfer_to_b", "p2"), signature=SIGNATURE),
    )
    async with (
        protocol.serving(replies) as first,
        reader.serving(in_turn(reader.reply("B"))) as second,
        open_runtime() as runtime,
    ):
        handoff = Handoff(Agent(reader.model(second, "other"), name="b"), history=history)
        session = runtime.session(Agent(protocol.model(first), tools=[ship], handoffs=[handoff]))
        assert [(await session.run("Go.")).output for _ in range(2)] == ["Hello.", "B"]
    assert holds(second.requests, "Shipped.") == (history == "all")
    assert not holds(second.requests, SIGNATURE)


@each_protocol
async def test_dotted_and_long_names_map_back(protocol):
    names, ran = ["files.read", "x" * 79 + "1", "x" * 79 + "2"], []

    def named(name):
        async def function() -> None:
            ran.append(name)

        return tool(function, name=name)

    def answer(body):
        calls = [(offered["name"], f"p{n}") for n, offered in enumerate(protocol.offered(body))]
        return protocol.reply("Done.") if ran else protocol.reply("", *calls)

    async with protocol.serving(answer) as provider:
        model = protocol.model(provider)
        assert (await Agent(model, tools=[*map(named, names)]).run("Go.")).output == "Done."
    assert sorted(ran) == names
    assert provider.requests[0]["tools"] == provider.requests[1]["tools"]
    with pytest.raises(ValueError, match=r"files\.read"):
        Agent(model, tools=[named("files.read"), named("files.read")])


def is_forced(body):
    return body.get("tool_choice") not in (None, "auto", "none", {"type": "auto"}, {"type": "none"})


@each_protocol
@pytest.mark.parametrize("choice", ["required", "ship"])
@pytest.mark.parametrize("directives", [[], ["Be kind."]])
async def test_a_forced_choice_holds_for_the_first_reply_of_each_run(protocol, choice, directives):
    def answer(body):
        return protocol.reply("", ("ship", "p")) if is_forced(body) else protocol.reply("Done.")

    async with protocol.serving(answer) as provider, open_runtime() as runtime:
        session = runtime.session(Agent(protocol.model(provider, tool_choice=choice), tools=[ship]))
        await session.update_task(directives=directives)
        assert [(await session.run("Go.")).output for _ in range(2)] == ["Done.", "Done."]
    assert [*map(is_forced, provider.requests)] == [True, False, True, False]


@each_protocol
async def test_a_closing_call_is_accepted_and_forces_nothing(protocol):
    answer = in_turn(protocol.reply("", ("ship", "p")), protocol.reply("Out of time."))
    async with protocol.serving(answer) as provider:
        model = protocol.model(provider, tool_choice="required", parallel_tool_calls=False)
        outcome = await Agent(model, tools=[ship], limits=Limits(model_calls=2)).run("Go.")
    assert outcome.text == "Out of time."
    assert not is_forced(provider.requests[1])
    assert "ship" not in [offered["name"] for offered in protocol.offered(provider.requests[1])]


REFUSALS = {
    CHAT: "Provider returned error: messages.1.content.0: Invalid `signature` in `thinking` block",
    RESPONSES: "The encrypted content for item rs could not be verified.",
    MESSAGES: "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound "
    "to a different conversation.",
}


@each_protocol
async def test_reasoning_that_is_refused_is_left_out_from_then_on(protocol):
    replies = in_turn(*(protocol.reply(text, signature=f"{text}!") for text in ("old", "new", "3")))

    def answer(body):
        return REFUSALS[protocol] if holds(body, "old!") else replies(body)

    async with protocol.serving(answer) as provider, open_runtime() as runtime:
        session = runtime.session(Agent(protocol.model(provider)))
        assert [(await session.run("Go.")).output for _ in range(3)] == ["old", "new", "3"]
    assert [holds(body, "old!") for body in provider.requests] == [False, True, False, False]
    assert holds(provider.requests[-1], "new!")


@each_protocol
async def test_a_refusal_is_not_tried_again_when_there_is_no_reasoning_to_leave_out(protocol):
    async with protocol.serving(lambda body: REFUSALS[protocol]) as provider:
        outcome = await Agent(protocol.model(provider)).run("Go.")
    assert (outcome.error.kind, len(provider.requests)) == ("bad_request", 1)
