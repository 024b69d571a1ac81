"""`ContextPolicy`, the plan, and a session's methods that change its prompts."""

import pytest

from greenroom import Agent, Anthropic, ContextPolicy, Loop, ModelSettings, OpenAIChat
from greenroom.kernel import Compressed, TaskUpdated
from greenroom.simulation import Call, ScriptedModel
from support.agents import results
from support.readers import Reader, observed

NOWHERE = {"base_url": "http://127.0.0.1:9", "api_key": "unused"}
GPT_4 = OpenAIChat("gpt-4", **NOWHERE)
GPT_4O = OpenAIChat("gpt-4o", settings=ModelSettings(max_output_tokens=10_000), **NOWHERE)


@pytest.mark.parametrize(
    ("policy", "models", "window", "budget"),
    [
        ({}, [OpenAIChat("unheard-of", **NOWHERE)], None, 128_000),
        ({}, [GPT_4], 8192, 8192),
        ({}, [GPT_4O], 128_000, 118_000),
        ({}, [GPT_4O, GPT_4], 8192, 4096),
        ({}, [Anthropic("mine", context_window=8000, **NOWHERE)], 8000, 6000),
        ({"window": 8000}, [GPT_4O], 8000, 8000),
        ({"reserve": 192}, [GPT_4], 8192, 8000),
    ],
)
def test_the_budget_comes_from_the_models_and_the_policy(policy, models, window, budget):
    settings = ContextPolicy(**policy)._for(models)
    assert (settings.window, settings.budget) == (window, budget)


@pytest.mark.parametrize(
    "bad",
    [
        {"window": "8k"},
        {"search": 3},
        {"search": lambda query: []},
        {"count_tokens": "tiktoken"},
        {"count_tokens": lambda context, text: 1},
    ],
)
def test_a_bad_option_is_named(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        ContextPolicy(**bad)


async def test_the_model_keeps_a_plan_until_its_run_is_done(runtime, autojump_clock):
    model = ScriptedModel(
        [
            Call("update_plan", plan=["Dig", "Plant"], current_step=1),
            Call("update_plan", current_step=2, progress="Dug."),
            Call("update_plan", current_step=-1),
            "done",
            "hello",
        ]
    )
    session = runtime.session(Agent(model, loop=Loop(plan=True)))
    run = await session.start("Garden.")
    assert len(await observed(run, TaskUpdated)) == 2
    assert (
        "Step 1: Dig\nStep 2 (now): Plant\nProgress: Dug." in model.requests[-1].messages[-1].text
    )
    assert "current_step" in (await results(session))[-1].text
    await session.run("Hi.")
    assert model.requests[-1].messages.state_turn is None


async def test_the_knowledge_tool_searches_the_hosts_source(runtime, autojump_clock):
    async def search(context, query, top_k):
        return {"tea": ["Hot.", "Wet.", "Brown."], "ice": [], "bug": "text"}[query]

    calls = [Call("knowledge", query=query, top_k=2) for query in ("tea", "ice", "bug")]
    agent = Agent(ScriptedModel([calls, "done"]), context=ContextPolicy(search=search))
    await (session := runtime.session(agent)).run("Ask.")
    tea, ice, bug = await results(session)
    assert (tea.text, ice.text, bug.is_error) == ("Hot.\n\nWet.", "Nothing was found.", True)


async def test_a_session_is_told_things_between_runs(runtime, autojump_clock):
    reader = Reader(8000)
    session = runtime.session(reader.agent)
    await session.add_instructions("Be kind.")
    await session.add_knowledge("Hot.", key="tea")
    await session.update_task(directives=["No sugar."])
    await reader.read(session, 10, 10, 10)
    assert reader.prompt.instructions == "Be kind.\n\n[tea]\nHot."
    assert "Directive: No sugar." in reader.prompt.messages[-1].text

    await session.remove_knowledge("tea")
    await reader.read(session)
    assert "No longer holds: [tea]" in reader.prompt.messages[-1].text

    await session.compact()
    [compressed] = await observed(await session.start("Go on."), Compressed)
    assert (compressed.action, compressed.archived) == ("auto_compact", 8)
    assert reader.prompt.instructions == "Be kind."
