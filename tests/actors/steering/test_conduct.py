"""The fuse, the watch, the gate, rollbacks and cut-off answers, as a user meets them."""

import json

import attrs
import pytest

from greenroom import (
    Agent,
    EntropyWatch,
    Hooks,
    Loop,
    OpenAIChat,
    Retry,
    RunNotCompleted,
    ToolError,
    UserInterrupt,
    open_runtime,
    tool,
)
from greenroom.kernel import EntropyAlert
from greenroom.simulation import Call
from support.agents import add, kinds, results
from support.provider import finish_chunk, open_provider, text_chunk
from support.steering import news, observed, state_of, steered


async def test_the_fuse_ends_a_run_that_repeats_itself(autojump_clock, runtime):
    session = runtime.session(steered(*[Call("add", a=1, b=1)] * 8, "Stuck.", tools=[add]))
    run = await session.start("go")
    outcome = await run.wait()
    assert (outcome.text, await kinds(session)) == ("Stuck.", ["ok"] * 4 + ["denied"] * 4)
    with pytest.raises(RunNotCompleted, match="no_progress"):
        _ = outcome.output
    as_json = [json.loads(e.to_json()) async for e in run.events() if e.kind == "observed"]
    last = {"kind": "repeat_fuse_tripped", "streak": 8, "action": "terminate"}
    assert as_json[-1]["observation"] == last


async def test_it_leaves_a_polling_tool_alone(autojump_clock, runtime):
    agent = steered(*[Call("add", a=1, b=1)] * 12, "done", tools=[tool(add, polling=True)])
    assert (await runtime.session(agent).run("go")).usage.tool_calls == 12


async def test_the_watch_alerts_the_host_and_the_model(autojump_clock, runtime):
    async def fail() -> None:
        raise ToolError("No.")

    loop = Loop(entropy=EntropyWatch(notify_model=True))
    agent = steered(*[Call("fail")] * 6, "I give up.", tools=[fail], loop=loop)
    run = await runtime.session(agent).start("go")
    assert [alert.turn for alert in await observed(run, EntropyAlert)] == [6]
    assert "going in circles" in news(agent)[-1][0]


async def test_the_criteria_of_a_run_are_checked_once_and_end_with_it(autojump_clock, runtime):
    agent = steered("draft", "final", "plain")
    session = runtime.session(agent)
    assert (await session.run("go", criteria=["It rhymes."])).output == "final"
    assert (await session.run("go")).output == "plain"
    states = map(state_of, agent.model.requests)
    assert ["It rhymes." in state for state in states] == [True, True, False]


async def test_an_interrupted_turn_leaves_the_prompt_but_not_the_store(store):
    async def confirm() -> None:
        raise UserInterrupt("Use the other account.")

    turn = [Call("add", a=1, b=1), Call("confirm")]
    agent = steered(turn, "Sorry.", "Next.", tools=[add, confirm])
    async with open_runtime(store=store) as runtime:
        session = runtime.session(agent)
        await session.run("go")
        assert (await session.run("and now?")).output == "Next."
        assert [each.code for each in await results(session)] == [None, "user_interrupt"]
    _, after, later = agent.model.requests
    assert all(text in state_of(after) for text in ("other account", "not undone: add."))
    assert [message.text for message in later.messages] == ["go", "Sorry.", "and now?"]


def in_pieces(*replies):
    """A provider's handler. A reply that ends in | runs into the limit on its length."""
    waiting = list(replies)

    async def handler(exchange):
        reply = waiting.pop(0)
        reason = "length" if reply.endswith("|") else "stop"
        await exchange.stream(text_chunk(reply.rstrip("|")), finish_chunk(reason))

    return open_provider(handler)


def agent_at(provider, **options):
    return Agent(OpenAIChat("fake", base_url=provider.url), **options)


@attrs.frozen
class Bill:
    cents: int
    payer: str


async def test_the_pieces_of_an_answer_stream_and_are_read_as_one_value():
    pieces = '{"cents": 4|', '2, "payer": "A|', 'na"}'
    async with in_pieces(*pieces) as provider, open_runtime() as runtime:
        async with runtime.session(agent_at(provider, output_type=Bill)).stream("go") as stream:
            events = [event async for event in stream]
        outcome = await stream.run.wait()
    assert (outcome.output, outcome.incomplete) == (Bill(42, "Ana"), False)
    assert "".join(e.text for e in events if e.kind == "text_delta") == outcome.text
    assert not {event.kind for event in events} & {"text_reset", "reply_rejected"}


async def test_a_joined_answer_that_does_not_fit_is_sent_back_whole():
    async with in_pieces('{"cents": 4|', "2}", '{"cents": 1, "payer": "Bo"}') as provider:
        assert (await agent_at(provider, output_type=Bill).run("go")).output == Bill(1, "Bo")


async def test_a_piece_that_a_hook_refuses_is_not_part_of_the_output():
    async def censor(context, reply):
        if "secret" in reply.text:
            raise Retry("Keep it to yourself.")

    async with in_pieces("The secret is|", "No comment.") as provider:
        outcome = await agent_at(provider, hooks=[Hooks(after_model=censor)]).run("go")
    assert outcome.output == "No comment."
