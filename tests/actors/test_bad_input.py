"""Bad input is refused at once, with its cause, and before anything is stored."""

import pytest

from greenroom import Agent, ApprovalClosed, Decision, RunNotFound, StoreError, open_runtime
from support.agents import Till, add, scripted

CIRCULAR = {}
CIRCULAR["self"] = CIRCULAR


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"prompt": None}, TypeError, "prompt must be a str"),
        ({"prompt": "x" * (2**24 + 1)}, ValueError, "the limit is"),
        ({"limits": {"turns": 1}}, TypeError, "give a Limits"),
        ({"timeout": -1}, ValueError, "timeout=-1"),
        ({"timeout": float("nan")}, ValueError, "timeout=nan"),
        ({"key": 7}, TypeError, "key must be a str"),
        ({"key": ""}, ValueError, "1 to 256"),
        ({"if_busy": "wait"}, ValueError, '"queue", "reject" or "interrupt"'),
        ({"metadata": []}, TypeError, "must be a dict"),
        ({"metadata": {1: 2}}, TypeError, "key must be a str"),
        ({"metadata": {"a": {1}}}, TypeError, "JSON values only"),
        ({"metadata": {"a": float("inf")}}, ValueError, "JSON values only"),
        ({"metadata": CIRCULAR}, ValueError, "holds itself"),
        ({"metadata": {"a": "x" * 2**20}}, ValueError, "characters as JSON"),
        ({"turns": 3}, TypeError, "no option 'turns'"),
    ],
)
async def test_a_bad_message(autojump_clock, runtime, options, error, message):
    session = runtime.session(scripted("done"))
    with pytest.raises(error, match=message):
        await session.start(**{"prompt": "go"} | options)
    assert await session.history() == await runtime.resume() == []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"store": "desk.db"}, StoreError, "sqlite:///desk.db"),
        ({"agents": scripted()}, TypeError, "must be a list"),
        ({"agents": ["desk"]}, TypeError, "Expected an Agent"),
        ({"agents": [scripted(), scripted()]}, ValueError, "Two agents are named"),
        ({"deps": object()}, TypeError, "takes a function"),
        ({"approve": True}, TypeError, "takes a function"),
        ({"models": {"desk": add}}, TypeError, "FunctionModel"),
        ({"models": scripted().model}, TypeError, "models must be a dict"),
        ({"models": {scripted(): scripted().model}}, TypeError, "by name"),
        ({"tools": [add]}, TypeError, "tools must be a dict"),
        ({"tools": {add: add}}, TypeError, "by name"),
        ({"tools": {"add": 3}}, TypeError, "'add' must be a function"),
        ({"grace": None}, ValueError, "grace=None"),
        ({"threads": 0}, ValueError, "threads=0"),
    ],
)
async def test_a_bad_runtime(options, error, message):
    with pytest.raises(error, match=message):
        async with open_runtime(**options):
            pass


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "gpt-5"}, ValueError, "openai:gpt-5"),
        ({"model": None}, TypeError, "A model is a name"),
        ({"name": "front desk"}, ValueError, "letters, digits"),
        ({"instructions": ["a"]}, TypeError, "instructions must be a str"),
        ({"tools": add}, TypeError, "must be a list"),
        ({"tools": [add, add]}, ValueError, "Two tools are named 'add'"),
        ({"tools": [scripted(name="clerk")]}, TypeError, r"clerk.as_tool\(\)"),
        ({"limits": 5}, TypeError, "give a Limits"),
    ],
)
def test_a_bad_agent(options, error, message):
    with pytest.raises(error, match=message):
        Agent(**{"model": "openai:fake"} | options)


async def test_bad_handles(autojump_clock, runtime):
    agent = scripted("done")
    with pytest.raises(TypeError, match="Expected an Agent"):
        runtime.session("desk")
    with pytest.raises(TypeError, match="id must be a str"):
        runtime.session(agent, id=7)
    for label in "", "a\nb", "x" * 257:
        with pytest.raises(ValueError, match="printable"):
            runtime.session(agent, id=label)
        with pytest.raises(ValueError, match="printable"):
            runtime.for_tenant(label)
    run = await runtime.session(agent).start("go")
    with pytest.raises(ValueError, match="after='3'"):
        run.events(after="3")


async def test_none_names_nothing(autojump_clock, runtime):
    session = runtime.session(scripted("done"))
    for call in (
        runtime.get_run,
        runtime.budget,
        runtime.delete_session,
        runtime.memory().forget,
        session.subscribe,
        session.unsubscribe,
        lambda topic: runtime.publish(topic, "hello"),
        lambda id: runtime.doubts.settle(id, happened=True),
    ):
        with pytest.raises(TypeError, match="must be a str, not None"):
            await call(None)


def test_a_decision_is_made_only_with_its_checks():
    with pytest.raises(TypeError):
        Decision(approved="no")


async def test_a_bad_answer_leaves_the_request_open(store):
    async with open_runtime(store=store) as runtime:
        await runtime.session(Till().agent()).start("go")
        request = await runtime.approvals.next()
        with pytest.raises(TypeError, match=r"request\.id"):
            await runtime.approvals.approve(request)
        with pytest.raises(TypeError, match="arguments must be a dict"):
            await runtime.approvals.approve(request.id, arguments="{}")
        with pytest.raises(TypeError, match="reason must be a str"):
            await runtime.approvals.deny(request.id, reason=404)
        for unknown in "", "nope", "\ud800":
            with pytest.raises(ApprovalClosed):
                await runtime.approvals.approve(unknown)
        with pytest.raises(RunNotFound):
            await runtime.get_run("nope")
        assert await runtime.approvals.pending() == [request]


async def test_awkward_text_is_stored_and_read_back(store):
    async with open_runtime(store=store) as runtime:
        session = runtime.session(scripted("b\ud800\0"), id="'; DROP TABLE runs; --")
        run = await session.start("a\ud800\0", metadata={"\ud800": "\0", "big": 10**40})
        assert all([event.to_json() async for event in run.events()])
        assert [m.text for m in await session.history()] == ["a\ufffd\0", "b\ufffd\0"]
