"""A model that writes the summaries, and all the ways in which it may not."""

import pytest
import trio

from greenroom import Limits, ModelError, open_runtime
from greenroom.simulation import Call, FunctionModel
from support.agents import live_tasks
from support.readers import Reader

PAGES = [600] * 40


async def test_each_summary_builds_on_the_last_and_is_paid_for_by_the_run(runtime, autojump_clock):
    summarizer = FunctionModel(lambda request: f"Summary {len(summarizer.requests)}.")
    reader = Reader(2000, summarizer=summarizer)
    outcome = await reader.read(runtime.session(reader.agent), *PAGES)
    first, second, *_ = asked = summarizer.requests
    assert (first.purpose, first.tools) == ("summary", ())
    assert "result of page: Page 0" in first.messages[0].text
    assert second.messages[0].text.startswith("summary so far: Summary 1.\n")
    assert f"shown:\nSummary {len(asked)}.\n" in reader.prompt.messages[-1].text
    assert (outcome.output, outcome.usage.model_calls) == ("done", 41 + len(asked))


async def refuses(request):
    raise ModelError("No.", kind="auth")


async def breaks(request):
    raise RuntimeError("A bug.")


async def says_nothing(request):
    return ""


async def hangs(request):
    await trio.sleep_forever()


@pytest.mark.parametrize("reply", [refuses, breaks, says_nothing, hangs])
async def test_if_it_fails_the_keywords_stand(runtime, autojump_clock, reply):
    reader = Reader(2000, summarizer=FunctionModel(reply, timeout=60))
    assert (await reader.read(runtime.session(reader.agent), *PAGES)).output == "done"
    assert "tool calls." in reader.prompt.messages[-1].text
    assert not reader.refused


async def test_a_cancel_stops_one_that_hangs_and_the_conversation_goes_on(runtime, autojump_clock):
    summarizer = FunctionModel(hangs)
    reader, tasks = Reader(2000, summarizer=summarizer), live_tasks()
    session = runtime.session(reader.agent)
    outcome = await reader.read(session, *PAGES, timeout=60)
    assert (outcome.termination, len(summarizer.requests)) == ("user_abort", 1)
    assert outcome.usage.model_calls == len(reader.model.requests) + 1
    assert (await reader.read(session)).output == "done"
    assert "tool calls." in reader.prompt.messages[-1].text
    await trio.sleep(1)
    assert not [task for task in live_tasks() - tasks if "summary" in task.name]


async def test_one_that_hangs_at_a_stop_is_asked_again_after_it(sqlite):
    asked = trio.Event()

    async def hangs_once(request):
        if asked.is_set():
            return "The gist."
        asked.set()
        return await hangs(request)

    reader = Reader(2000, summarizer=FunctionModel(hangs_once))
    reader.plan = [Call("page", number=number, size=600) for number in range(15)]
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(reader.agent).start("Read.")
        await asked.wait()
    async with open_runtime(store=sqlite, agents=[reader.agent]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).output == "done"
    assert "The gist." in reader.prompt.messages[-1].text


@pytest.mark.parametrize("calls", range(9, 16))
async def test_it_never_overspends_or_takes_the_closing_call(runtime, autojump_clock, calls):
    summarizer = FunctionModel(lambda request: "The gist.")
    reader = Reader(2000, summarizer=summarizer)
    session = runtime.session(reader.agent)
    outcome = await reader.read(session, *PAGES, limits=Limits(model_calls=calls))
    made = len(reader.model.requests) + len(summarizer.requests)
    assert made == outcome.usage.model_calls == calls
    assert (outcome.text, reader.prompt.closing, reader.refused) == ("done", True, 0)


async def test_one_with_a_smaller_window_gets_no_more_than_it_takes(runtime, autojump_clock):
    summarizer = FunctionModel(lambda request: "The gist.")
    summarizer.context_window = 1000
    reader = Reader(8000, summarizer=summarizer)
    await reader.read(runtime.session(reader.agent), *PAGES * 2)
    assert 400 < max(each.messages.estimated_tokens for each in summarizer.requests) < 600
