"""Watching a run."""

import gc
import json
import re

import pytest
import trio

from greenroom import Agent, Context, Limits, ModelError, open_runtime
from greenroom import events as event_types
from greenroom.events import Replied, RunEnded, TextDelta, TextReset, ToolProgress
from greenroom.simulation import Call, FunctionModel
from support.agents import Till, above, add, live_tasks, scripted

UNSTORED = {"text_delta", "text_reset", "tool_started", "tool_progress"}


def stored(events):
    return [event for event in events if event.kind not in UNSTORED]


def shown(events):
    """What a screen that obeys resets would hold."""
    text = ""
    for event in events:
        if isinstance(event, TextReset):
            text = ""
        elif isinstance(event, TextDelta):
            text += event.text
    return text


async def until(events, kind):
    seen = []
    while not seen or not isinstance(seen[-1], kind):
        seen.append(await anext(events))
    return seen


class Speaker:
    """A model that streams what the test tells it to. It fails on an error, and ends on None."""

    def __init__(self):
        self._sender, self._receiver = trio.open_memory_channel(0)
        self.agent = Agent(FunctionModel(self._reply))

    async def say(self, *pieces):
        for piece in pieces:
            await self._sender.send(piece)

    async def _reply(self, request):
        while (piece := await self._receiver.receive()) is not None:
            if isinstance(piece, Exception):
                raise piece
            yield piece


async def eventful_run(runtime):
    def work(context: Context) -> str:
        context.progress("half way")
        return "worked"

    tools = [work, Till().refund, scripted("hi", name="child").as_tool()]
    script = Call("work"), Call("refund", cents=1), Call("child", task="go"), "All done."
    session = runtime.session(scripted(*script, tools=tools, limits=Limits(turns=3)))
    seen = []
    async with session.stream("go") as events:
        async for event in events:
            seen.append(event)
            if event.kind == "approval_requested":
                await runtime.approvals.approve(event.request_id, arguments={"cents": 2})
    return events.run, seen


def test_the_kind_of_an_event_is_the_name_of_its_class():
    kinds = {n: getattr(getattr(event_types, n), "kind", None) for n in event_types.__all__}
    named = {name: kind for name, kind in kinds.items() if kind}
    assert len(named) > 15
    assert named == {name: re.sub(r"\B([A-Z])", r"_\1", name).lower() for name in named}


async def test_an_event_a_request_and_a_run_agree_on_their_sessions(store):
    async with open_runtime(store=store) as runtime:
        await runtime.session(above(Till().agent()), id="s").start("go")
        event, request = await anext(runtime.events()), await runtime.approvals.next()
        child = await runtime.get_run(event.run_id)
    assert event.session_id == request.session_id == child.session_id != "s"
    assert event.root_session_id == request.root_session_id == "s"


async def test_a_stream_tells_the_whole_run_in_order(store):
    async with open_runtime(store=store) as runtime:
        run, seen = await eventful_run(runtime)
        [requested] = [event for event in seen if event.kind == "child_requested"]
        assert (await (await runtime.get_run(requested.child_id)).wait()).output == "hi"
        assert seen[-1].outcome == await run.wait()
    assert [event.kind for event in seen if event.kind != "text_delta"] == [
        "run_started",
        *["replied", "tool_started", "tool_progress", "tool_finished"],
        *["replied", "approval_requested", "approval_decided", "tool_started", "tool_finished"],
        *["replied", "child_requested", "tool_finished"],
        *["limit_reached", "replied", "run_ended"],
    ]
    assert shown(seen) == "All done."
    assert {event.run_id for event in seen} == {run.id}
    ids = [event.id for event in seen]
    assert ids == sorted(ids)
    assert len({event.id for event in stored(seen)}) == len(stored(seen))


async def test_every_event_has_a_json_form(store):
    async with open_runtime(store=store) as runtime:
        _, seen = await eventful_run(runtime)
        async with runtime.session(scripted(ModelError("No.", kind="auth"))).stream("") as events:
            seen += [event async for event in events]
    forms = {}
    for event in seen:
        assert type(event).__name__ in event_types.__all__
        form = json.loads(event.to_json())
        assert (form["kind"], form["id"], form["run_id"]) == (event.kind, event.id, event.run_id)
        forms.setdefault(event.kind, []).append(form)
    assert forms["replied"][1]["calls"][0]["arguments"] == {"cents": 1}
    assert forms["approval_decided"][0]["arguments"] == {"cents": 2}
    limited, failed = (form["outcome"] for form in forms["run_ended"])
    assert (limited["termination"], limited["usage"]["model_calls"]) == ("max_turns", 5)
    assert (limited["error"], failed["error"]) == (None, "No.")


async def test_after_goes_on_from_any_event_of_an_ended_run(store):
    async with open_runtime(store=store) as runtime:
        run, seen = await eventful_run(runtime)
        expected = stored(seen)
        assert [event async for event in run.events()] == expected
        for count, last in enumerate(expected, 1):
            assert [event async for event in run.events(after=last.id)] == expected[count:]


async def test_each_run_of_a_session_has_only_its_own_events(store):
    async with open_runtime(store=store) as runtime:
        session = runtime.session(scripted("one", "two"))
        runs = [await session.start("a"), await session.start("b")]
        started, replied, _ = stored([event async for event in runs[1].events()])
        assert (started.prompt, replied.reply) == ("b", "two")
        assert len([event async for event in runs[0].events()]) == 3


async def test_a_long_run_is_read_back_whole(store):
    calls = [Call("add", a=number, b=1) for number in range(140)]
    agent = scripted(*calls, "done", tools=[add], limits=Limits(turns=None))
    async with open_runtime(store=store) as runtime:
        run = await runtime.session(agent).start("go")
        await run.wait()
        assert len([event async for event in run.events()]) == 3 + 2 * 140


async def test_a_late_watcher_gets_the_stored_events_and_then_the_text_so_far(store):
    speaker = Speaker()
    async with open_runtime(store=store) as runtime:
        run = await runtime.session(speaker.agent).start("go")
        await speaker.say("one ", "two ", "")
        events = run.events()
        started, so_far = await until(events, TextDelta)
        assert (started.prompt, so_far.text) == ("go", "one two ")
        assert await anext(run.events(after=started.id)) == so_far
        await speaker.say("three")
        assert (await anext(events)).text == "three"
        await speaker.say(None)
        assert [type(event) async for event in events] == [Replied, RunEnded]


async def test_a_slow_watcher_gets_merged_text_and_loses_none(autojump_clock, runtime):
    text, seen = "word " * 100, []
    async with runtime.session(scripted(text, latency=100)).stream("go") as events:
        async for event in events:
            seen.append(event)
            await trio.sleep(30)
    assert shown(seen) == text
    assert sum(isinstance(event, TextDelta) for event in seen) <= 5


@pytest.mark.parametrize("keeps_up", [True, False])
async def test_a_retried_model_call_resets_the_text(store, keeps_up):
    speaker = Speaker()
    async with open_runtime(store=store) as runtime:
        session = runtime.session(speaker.agent)
        async with session.stream("go") as events:
            await speaker.say("Wrong")
            seen = await until(events, TextDelta)
            await speaker.say(ModelError("Cut.", retry_after=0), "Right")
            if keeps_up:
                seen += await until(events, TextDelta)
            await speaker.say(None)
            seen += [event async for event in events]
        assert (await session.history())[-1].text == "Right"
    assert [event.kind for event in seen[1:4]] == ["text_delta", "text_reset", "text_delta"]
    assert shown(seen) == "Right"


async def test_a_model_that_does_not_stream_still_gives_its_text(autojump_clock, runtime):
    async with runtime.session(Agent(FunctionModel(lambda request: "Hi"))).stream("go") as events:
        assert shown([event async for event in events]) == "Hi"


async def test_unread_progress_is_bounded_and_the_newest_is_kept(autojump_clock, runtime):
    async def chatter(context: Context) -> None:
        for number in range(10_000):
            context.progress(str(number))

    async with runtime.session(scripted(Call("chatter"), "", tools=[chatter])).stream("") as events:
        progress = [event.message async for event in events if isinstance(event, ToolProgress)]
    assert (len(progress), progress[-1]) == (256, "9999")


async def test_ten_streams_left_after_one_event_end_cleanly_under_garbage_collection(
    autojump_clock, runtime
):
    agent, before, runs = scripted("word " * 10, latency=60), live_tasks(), []

    async def peek():
        async with runtime.session(agent).stream("go") as events:
            async for _ in events:
                break
        runs.append(events.run)
        del events
        gc.collect()

    async with trio.open_nursery() as nursery:
        for _ in range(10):
            nursery.start_soon(peek)
    assert live_tasks() == before
    assert [(await run.wait()).termination for run in runs] == ["user_abort"] * 10
