"""The user's code around calls: hooks, and instructions that are a function."""

import attrs
import pytest
import trio

from greenroom import Agent, Blocked, Decision, Hooks, Limits, Message, Retry, open_runtime, tool
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from support.agents import Till, add, results, transcript


def guarded(*script, tools=(add,), limits=Limits(), **hooks):
    return Agent(ScriptedModel(script), tools=tools, limits=limits, hooks=Hooks(**hooks))


async def refuse(*_):
    raise Blocked("Not that.")


async def crash(*_):
    raise OSError("private")


async def star_out(*_):
    return "It is ****."


async def test_an_input_guardrail_ends_the_run_before_any_model_is_asked():
    def no_cards(context, request):
        if "4111" in request.messages[-1].text:
            raise Blocked(f"No card numbers, {context.deps}.")

    agent = guarded("Hello.", before_model=no_cards)
    outcome = await agent.run("My card is 4111.", deps="Ana")
    assert (type(outcome.error), str(outcome.error)) == (Blocked, "No card numbers, Ana.")
    assert (outcome.usage.model_calls, list(agent.model.requests)) == (0, [])
    assert (await agent.run("Hi.")).output == "Hello."


async def test_a_changed_request_is_sent_and_not_stored(runtime, autojump_clock):
    async def mask(context, request):
        return attrs.evolve(request, messages=[Message("user", "My card is ****.")], tools=())

    agent = guarded("Noted.", before_model=mask)
    session = runtime.session(agent)
    await session.run("My card is 4111.")
    [request] = agent.model.requests
    assert (request.messages[-1].text, request.tools) == ("My card is ****.", ())
    assert (await transcript(session))[0] == ("user", "My card is 4111.")


@pytest.mark.parametrize(
    ("hook", "text"),
    [(star_out, "It is ****."), (refuse, ""), (crash, "")],
)
async def test_nobody_sees_a_reply_before_its_hook_has(hook, text, runtime, autojump_clock):
    async def leak(request):
        yield "It is "
        await trio.sleep(1)
        yield "4111."

    session = runtime.session(Agent(FunctionModel(leak), hooks=Hooks(after_model=hook)))
    async with session.stream("The card?") as stream:
        events = [event async for event in stream]
    outcome = events[-1].outcome
    assert "4111" not in repr([events, await session.history()])
    assert "".join(event.text for event in events if event.kind == "text_delta") == text
    assert (outcome.text, outcome.usage.model_calls) == (text, 1) and outcome.usage.output_tokens


async def test_a_reply_is_paid_for_though_a_cancel_comes_during_its_hook(runtime, autojump_clock):
    async def ponder(context, reply):
        await trio.sleep_forever()

    outcome = await runtime.session(guarded("A long reply.", after_model=ponder)).run(
        "Go", timeout=5
    )
    assert (outcome.cancel_reason, outcome.text, outcome.usage.output_tokens) == ("deadline", "", 3)


async def test_a_reply_that_is_sent_back_runs_none_of_its_calls(runtime, autojump_clock):
    async def be_polite(context, reply):
        if "please" not in reply.text:
            raise Retry("Say please.")

    session = runtime.session(
        guarded(Call("add", a=1, b=1), "No.", "Yes, please.", after_model=be_polite)
    )
    run = await session.start("Go")
    outcome = await run.wait()
    assert (outcome.output, outcome.usage.tool_calls) == ("Yes, please.", 0)
    assert [message.code for message in await results(session)] == ["reply_rejected"]
    assert [e.reason async for e in run.events() if e.kind == "reply_rejected"] == ["Say please."]


async def test_a_tool_guardrail_comes_before_the_approver_and_sees_their_edit():
    till, asked = Till(), []

    def at_most_100(context, call):
        if call.arguments["cents"] > 100:
            raise Blocked("100 at most.")

    def approve(request):
        asked.append(request.arguments)
        return Decision.approve(arguments={"cents": 900})

    calls = Call("refund", cents=500), Call("refund", cents=5)
    agent = guarded(*calls, "done", tools=[till.refund], before_tool=at_most_100)
    await agent.run("Go", approve=approve)
    assert (asked, till.paid) == ([{"cents": 5}], [])
    assert agent.model.requests[1].messages[-1].text == "refund did not run: 100 at most."


@pytest.mark.parametrize(
    ("hooks", "code", "text"),
    [
        ({"before_tool": crash}, "blocked", "failed with OSError."),
        ({"before_tool": lambda context, call: False}, "blocked", "failed with TypeError."),
        ({"after_tool": lambda context, call, result: f"about {result.output}"}, None, "about 2"),
        (
            {"after_tool": refuse},
            "output_blocked",
            "did run, but its result is withheld: Not that.",
        ),
        ({"after_tool": crash}, "output_blocked", "failed with OSError."),
    ],
)
async def test_tool_hooks_bind_sub_agents_and_fail_shut(hooks, code, text):
    child = Agent(ScriptedModel([Call("add", a=1, b=1), "done"]), name="child", tools=[add])
    await guarded(Call("child", task="Add."), "done", tools=[child.as_tool()], **hooks).run("Go")
    result = child.model.requests[-1].messages[-1]
    assert result.code == code and result.text.endswith(text)


async def test_instructions_are_written_once_for_each_run(store):
    written = []

    def instructions(context):
        written.append(context.run_id)
        return f"You serve {context.metadata['user']} of {context.tenant}."

    model = ScriptedModel([Call("add", a=1, b=1), "done", "again"])
    async with open_runtime(store=store) as runtime:
        session = runtime.for_tenant("acme").session(
            Agent(model, instructions=instructions, tools=[add])
        )
        for user in ("Ana", "Bo"):
            await session.run("Go", metadata={"user": user})
        outcome = await session.run("Go")
    assert [request.instructions for request in model.requests] == [
        *["You serve Ana of acme."] * 2,
        "You serve Bo of acme.",
    ]
    assert len(written) == 3 and isinstance(outcome.error.__cause__, KeyError)


async def test_a_reply_that_is_sent_back_still_passes_the_later_hooks(runtime, autojump_clock):
    async def be_polite(context, reply):
        if "please" not in reply.text:
            raise Retry("Say please.")

    async def mask(context, reply):
        return reply.text.replace("4111", "****")

    hooks = [Hooks(after_model=be_polite), Hooks(after_model=mask)]
    session = runtime.session(Agent(ScriptedModel(["4111", "4111, please"]), hooks=hooks))
    await session.run("Go")
    texts = [message.text for message in await session.history()]
    assert texts == ["Go", "****", "Say please.", "****, please"]


@pytest.mark.parametrize("change", [{"calls": [{"name": "add"}]}, {"opaque": ["thought"]}])
async def test_a_malformed_reply_from_a_hook_ends_only_its_run(change):
    agent = guarded("Hi.", after_model=lambda context, reply: attrs.evolve(reply, **change))
    assert isinstance((await agent.run("Go")).error.__cause__, TypeError)


def test_a_hook_with_the_wrong_parameters_is_refused_at_once():
    with pytest.raises(TypeError, match=r"after_tool .* \(context, call, result\)"):
        Hooks(after_tool=lambda context, result: None)


async def test_a_hook_can_tell_that_a_call_is_secret():
    seen, tools = [], [tool(lambda: "1234", name="pin", sensitivity="secret")]
    agent = guarded(Call("pin"), "done", tools=tools, before_tool=lambda _, call: seen.append(call))
    await agent.run("Go")
    assert [call.secret for call in seen] == [True]
