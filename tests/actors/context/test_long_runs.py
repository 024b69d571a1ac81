"""With no set-up, or a wrong idea of the window, a conversation goes on."""

import gc
import runpy
from pathlib import Path

import pytest
import trio

from greenroom import Agent, ModelError, open_runtime
from greenroom.kernel import Compressed, Message
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from support.agents import assert_paired, results
from support.readers import LONG, Reader, observed, page, page_of
from support.windows import filler, size_of

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "context.py"


def test_the_benchmark_at_a_fifth_of_its_length(tmp_path):
    benchmark, held = runpy.run_path(str(BENCHMARK)), []

    def count_held(turn):
        if turn in (0, 250, 999):
            gc.collect()
            texts = [len(each.text) for each in gc.get_objects() if type(each) is Message]
            held.append((len(texts), sum(texts)))

    provider = benchmark["Provider"](turns=1000, window=8000, on_turn=count_held)
    outcome = trio.run(benchmark["audit"], provider, tmp_path)
    assert (outcome.output, provider.calls) == ("The audit is done.", 1001)
    assert (provider.refused, provider.without_task) == (0, 0)
    assert provider.warm >= 0.9 * provider.calls
    (messages_before, characters_before), *later = held
    for messages, characters in later:
        assert messages - messages_before < 200 and characters - characters_before < 500_000


async def test_a_long_plain_chat_needs_no_set_up(sqlite):
    sizes = []

    async def reply(request):
        sizes.append(size_of(request))
        return filler(2000)

    agent = Agent(FunctionModel(reply))
    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(agent)
        said = [f"Question {number}. {filler(2000)}" for number in range(70)]
        said[0] = "You must call me Ana."
        for text in said:
            await session.run(text)
        assert [message.text for message in await session.history()][::2] == said
    assert 100_000 < max(sizes) <= 0.9 * 128_000
    assert any("call me Ana" in message.text for message in agent.model.requests[-1].messages)


@pytest.mark.parametrize("window", [700, 2000, 4096, 8192, 32_000])
async def test_a_real_window_far_below_ours_is_learnt(window):
    reader, sizes = Reader(window, told=False), [300, 2000, 9000, 100, 40_000, 700, 10**5] * 12
    async with open_runtime() as runtime:
        session = runtime.session(reader.agent)
        assert (await reader.read(session, *sizes)).output == "done"
        assert 1 <= reader.refused <= 12
        refused = reader.refused
        assert (await reader.read(session, *sizes)).output == "done"
        assert reader.refused <= refused + 1
        assert len(await results(session)) == 2 * len(sizes)


async def test_a_message_that_the_provider_cannot_take_ends_one_run_and_no_more():
    reader = Reader(4000, told=False)
    async with open_runtime() as runtime:
        session = runtime.session(reader.agent)
        outcome = await session.run(filler(100_000))
        assert outcome.termination == "context_overflow"
        assert isinstance(outcome.error, ModelError)
        assert (await session.run("Hello")).output == "done"


async def test_history_is_whole_and_watchers_see_each_compaction(store):
    reader, sizes = Reader(2000), [500, 50_000] * 20
    async with open_runtime(store=store) as runtime:
        session = runtime.session(reader.agent)
        reader.plan = [Call("page", number=n, size=size) for n, size in enumerate(sizes)]
        run = await session.start("Read the book.")
        compactions = await observed(run, Compressed)
        history = await session.history()
    assert_paired(history)
    assert [message.text for message in history[2::2]] == list(map(page_of, range(40), sizes))
    shown = len(reader.prompt.messages) - 1
    assert sum(each.archived for each in compactions) == len(history) - 1 - shown > 0


async def test_a_script_keeps_its_place_through_compactions():
    script = [*(Call("page", number=number, size=48_000) for number in range(30)), "done"]
    agent = Agent(ScriptedModel(script), tools=[page], limits=LONG)
    outcome = await agent.run("Read.")
    assert (outcome.output, outcome.usage.model_calls) == ("done", 31)
