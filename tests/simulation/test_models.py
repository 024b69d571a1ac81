"""The scripted model and the function model."""

import pytest
import trio

from greenroom import Agent, Handoff, Message, ModelError, UserInterrupt, open_runtime
from greenroom.events import TextDelta
from greenroom.kernel import History, Reply, StopReason, ToolCall
from greenroom.simulation import Call, FunctionModel, ModelRequest, ScriptedModel
from support.agents import add, results, scripted

BUSY, REFUSED = ModelError("Busy.", kind="server"), ModelError("Refused.", kind="auth")


async def endings(agent, count):
    """The output or the error of each of `count` runs in one session."""
    async with open_runtime() as runtime:
        session = runtime.session(agent)
        outcomes = [await session.run("go") for _ in range(count)]
    return [str(outcome.error or outcome.output) for outcome in outcomes]


async def test_a_script_keeps_its_place_in_each_session_and_records_requests():
    agent = scripted("one", "two")
    async with open_runtime() as runtime:
        outputs = [(await runtime.session(agent, id=id).run(id)).output for id in "abab"]
    assert outputs == ["one", "one", "two", "two"]
    seen = [(r.session_id, r.agent, len(r.messages)) for r in agent.model.requests]
    assert seen == [("a", "agent", 1), ("b", "agent", 1), ("a", "agent", 3), ("b", "agent", 3)]


async def test_an_item_is_text_a_call_or_a_list():
    calls = ["Both.", Call("add", a=1, b=2), Call("add", a=3, b=4)]
    async with open_runtime() as runtime:
        session = runtime.session(scripted(Call("add", a=0, b=0), calls, "done", tools=[add]))
        await session.run("go")
        assert [message.text for message in await results(session)] == ["0", "3", "7"]


def test_a_call_may_have_an_argument_called_name():
    assert Call("greet", name="ana").arguments == {"name": "ana"}


async def test_a_script_that_runs_out_says_so():
    _, second = await endings(scripted("one", name="desk"), 2)
    assert "'desk' has run out after 1" in second


@pytest.mark.parametrize(
    ("script", "retries", "expected"),
    [
        ([BUSY, BUSY, "one", "two"], 3, ["one", "two"]),
        ([BUSY, REFUSED, "one"], 3, ["Refused.", "one"]),
        ([REFUSED, REFUSED, "one"], 3, ["Refused.", "Refused.", "one"]),
        ([BUSY, REFUSED, "one", "two"], 0, ["Busy.", "Refused.", "one", "two"]),
        ([BUSY, BUSY, BUSY, "one", "two"], 1, ["Busy.", "one", "two"]),
    ],
)
async def test_each_scripted_error_is_raised_once(autojump_clock, script, retries, expected):
    agent = scripted(*script, retries=retries)
    assert await endings(agent, len(expected)) == expected
    assert len(agent.model.requests) == len(script)


async def test_a_reply_streams_over_its_latency_and_is_given_again_if_cut(autojump_clock):
    async with open_runtime() as runtime:
        session = runtime.session(scripted("a b  c d", latency=8))
        assert (await session.run("go", timeout=5)).text == "a b  "
        began = trio.current_time()
        assert (await session.run("again")).output == "a b  c d"
        assert trio.current_time() - began == pytest.approx(8)


async def test_a_function_sees_a_tool_result_as_the_newest_message():
    async def reply(request):
        last = request.messages[-1]
        return f"It is {last.text}." if last.role == "tool" else Call("add", a=1, b=2)

    model = FunctionModel(reply)
    assert (await Agent(model, tools=[add]).run("1 + 2?")).output == "It is 3."
    assert [len(request.messages) for request in model.requests] == [1, 3]


async def test_a_generator_streams_and_is_closed_on_cancel(autojump_clock):
    closed = []

    async def reply(request):
        try:
            yield "Hello"
            await trio.sleep_forever()
        finally:
            closed.append(True)

    async with open_runtime() as runtime:
        async with runtime.session(Agent(FunctionModel(reply))).stream("go") as events:
            while not isinstance(event := await anext(events), TextDelta):
                pass
        assert (event.text, closed) == ("Hello", [True])


async def test_a_function_that_returns_no_reply_fails_the_run_and_says_why():
    outcome = await Agent(FunctionModel(lambda request: None)).run("go")
    assert "text, a Call or a list" in str(outcome.error.__cause__)


ASKS = Message("assistant", calls=(ToolCall(id="a", name="f"), ToolCall(id="b", name="f")))
A, B = Message("tool", call_id="a"), Message("tool", call_id="b")


@pytest.mark.parametrize("model", [ScriptedModel(["", ""]), FunctionModel(lambda request: "")])
@pytest.mark.parametrize(
    "messages", [[ASKS, A], [ASKS, B, A], [ASKS, A, B, B], [A], [ASKS, A, Message("user"), B]]
)
async def test_an_invalid_history_is_refused(model, messages):
    request = ModelRequest(instructions="", messages=History(messages), tools=())
    with pytest.raises(ModelError, match="Invalid history") as caught:
        await model.reply(request, print, None)
    assert (caught.value.kind, model.requests[-1]) == ("bad_request", request)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: ScriptedModel("done"), TypeError, "list of replies"),
        (lambda: ScriptedModel([3]), TypeError, "text, a Call or a list"),
        (lambda: ScriptedModel([], latency=-1), ValueError, "latency=-1"),
        (lambda: ScriptedModel([], max_concurrency=0), ValueError, "max_concurrency=0"),
        (lambda: FunctionModel(["done"]), TypeError, "async def fn"),
        (lambda: Call(add, a=1), TypeError, "name of a tool"),
        (lambda: Call("add", a={1}), TypeError, "JSON"),
    ],
)
def test_bad_input_is_refused_where_it_is_written(make, error, message):
    with pytest.raises(error, match=message):
        make()


async def test_a_reply_can_be_scripted_as_cut_off():
    agent = scripted(Reply(text="Half", stop=StopReason.LENGTH), " and half.", "next")
    assert await endings(agent, 2) == ["Half and half.", "next"]


async def test_a_script_keeps_its_place_through_compaction_and_rollback():
    def wordy(n: int) -> str:
        if n == 7:
            raise UserInterrupt("Not that one.")
        return "word " * 200

    model = ScriptedModel([*(Call("wordy", n=n) for n in range(20)), "done"], context_window=1000)
    assert await endings(Agent(model, tools=[wordy]), 1) == ["done"]
    assert len(model.requests) == 21 and len(model.requests[-1].messages) < 20


@pytest.mark.parametrize("history", ["all", "text", "task"])
async def test_each_agent_keeps_its_own_place_through_handoffs(history):
    back, over = Call("transfer_to_desk"), Call("transfer_to_till")
    to_desk = Handoff("desk", history=history)
    till = Agent(ScriptedModel(["till 1", back, "till 2"]), name="till", handoffs=[to_desk])
    to_till = Handoff(till, history=history)
    desk = Agent(ScriptedModel(["desk 1", over, "desk 2", over]), name="desk", handoffs=[to_till])
    assert await endings(desk, 4) == ["desk 1", "till 1", "desk 2", "till 2"]
