import pytest

from greenroom import Agent, ContextPolicy, Skill, load_skills, open_runtime
from greenroom.simulation import Call, FunctionModel, ScriptedModel

REFUNDS = """\
---
name: refunds
description: How to refund an order.
when_to_use: Money is asked back.
allowed-tools: find_order refund
---
Look the order up first.
"""
EVERYTHING = {"find_order", "refund", "ship", "skill"}


async def find_order(size: int = 10) -> str:
    """Look an order up."""
    return "x" * size + "the end"


async def refund() -> str:
    """Refund an order."""
    return "Refunded."


async def ship() -> str:
    """Ship an order."""
    return "Shipped."


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "skills/refunds/references").mkdir(parents=True)
    (tmp_path / "skills/refunds/SKILL.md").write_text(REFUNDS)
    (tmp_path / "skills/refunds/references/limits.md").write_text("At most 50 euros.")
    (tmp_path / "skills/secret").write_text("private")
    return tmp_path / "skills"


def skill(name, **settings):
    return Skill(name, f"About {name}.", f"The way of {name}.", **settings)


def load(name, **more):
    return Call("skill", name=name, **more)


def clerk(script, skills, **options):
    model = ScriptedModel(script)
    tools = [find_order, refund, ship]
    return Agent(model, name="clerk", tools=tools, skills=skills, **options), model


async def requests_of(script, skills, **options):
    agent, model = clerk([*script, "Done."], skills, **options)
    assert (await agent.run("Go.")).output == "Done."
    return model.requests


def offered(request):
    return {tool.name for tool in request.tools}


def results(request):
    return [message.text for message in request.messages if message.role == "tool"]


def told(request):
    return "\n".join(message.text for message in request.messages)


async def test_only_the_catalogue_shows_until_a_skill_is_loaded(folder):
    before, after = await requests_of([load("refunds")], load_skills(folder))
    (catalogue,) = (tool.description for tool in before.tools if tool.name == "skill")
    assert catalogue.endswith("- refunds: How to refund an order. Use when: Money is asked back.")
    assert "Look the order up" not in before.instructions + catalogue
    assert "[skill:refunds]\nLook the order up first." in after.instructions
    assert "references/limits.md" in after.instructions
    assert (offered(before), offered(after)) == (EVERYTHING, EVERYTHING - {"ship"})


async def test_no_skills_no_tool():
    (request,) = await requests_of([], [])
    assert offered(request) == EVERYTHING - {"skill"}


async def test_bundled_files_and_mistakes(folder):
    calls = [
        load("refunds", file="references/limits.md"),
        load("refunds", file="../secret"),
        load("refund"),
    ]
    _, after = await requests_of([calls], load_skills(folder))
    read, outside, unknown = results(after)
    assert read == "At most 50 euros."
    assert "has no file '../secret'" in outside
    assert "no skill named 'refund'. The skills are: refunds." in unknown
    assert offered(after) == EVERYTHING


@pytest.mark.parametrize(
    ("lists", "hidden"),
    [
        ([["refund"]], {"find_order", "ship"}),
        ([["refund"], ["ship"]], {"find_order"}),
        ([["refund"], []], set()),
        ([["Bash", "Read"]], set()),
        ([["refund", "not_ours"]], {"find_order", "ship"}),
    ],
)
async def test_active_skills_narrow_to_their_union(lists, hidden):
    skills = [skill(f"s{index}", allowed_tools=names) for index, names in enumerate(lists)]
    _, after = await requests_of([[load(each.name) for each in skills]], skills)
    assert offered(after) == EVERYTHING - hidden


async def test_a_hidden_tool_does_not_run_and_a_core_tool_does():
    script = [load("a"), [Call("ship"), Call("find_order")]]
    skills = [skill("a", allowed_tools=["refund"])]
    *_, last = await requests_of(script, skills, context=ContextPolicy(core_tools=["find_order"]))
    _, hidden, core = results(last)
    assert "Shipped" not in hidden and core.endswith("the end")


async def test_read_result_survives_narrowing():
    async def reply(request):
        calls = [call for message in request.messages for call in message.calls]
        if len(calls) == 2:
            return Call("read_result", call_id=calls[0].id, offset=59_990)
        return "Done." if calls else [Call("find_order", size=60_000), load("a")]

    model = FunctionModel(reply)
    skills = [skill("a", allowed_tools=["ship"])]
    await Agent(model, tools=[find_order, ship], skills=skills).run("Go.")
    assert offered(model.requests[1]) == {"ship", "skill", "read_result"}
    assert "x" * 10 + "the end" in results(model.requests[2])[-1]


@pytest.mark.parametrize("turns", [1, 3])
async def test_a_lease_lasts_so_many_turns_and_its_end_is_told(turns):
    skills = [skill("a", allowed_tools=["refund", "find_order"], lease_turns=turns)]
    script = [load("a"), *(Call("find_order", size=size) for size in range(4))]
    requests = await requests_of(script, skills)
    narrowed = ["ship" not in offered(request) for request in requests]
    assert narrowed == [False, *[True] * turns, *[False] * (5 - turns)]
    assert "expired" not in told(requests[turns])
    assert "The skill a has expired" in told(requests[turns + 1])
    assert "No longer holds: [skill:a]" in told(requests[-1])


async def test_loading_again_renews_a_lease_and_repeats_nothing():
    skills = [skill("a", allowed_tools=["refund"], lease_turns=2)]
    script = [load("a"), Call("refund"), load("a"), Call("refund"), Call("refund"), load("a")]
    requests = await requests_of(script, skills)
    narrowed = ["ship" not in offered(request) for request in requests]
    assert narrowed == [False, True, True, True, True, False, True]
    assert requests[-1].instructions.count("The way of a.") == 1
    assert "No longer holds" not in told(requests[-1])


async def test_the_host_loads_and_puts_away_and_a_restart_forgets_nothing(tmp_path):
    agent, model = clerk(["One.", "Two.", "Three."], [skill("a", allowed_tools=["refund"])])
    store = f"sqlite:///{tmp_path}/store.db"
    async with open_runtime(store=store, agents=[agent]) as runtime:
        session = runtime.session(agent, id="s")
        with pytest.raises(ValueError, match="turns=0"):
            await session.activate_skill("a", turns=0)
        await session.activate_skill("a")
        await session.run("Go.")
    async with open_runtime(store=store, agents=[agent]) as runtime:
        session = runtime.session(agent, id="s")
        await session.run("Again.")
        await session.deactivate_skill("a")
        await session.run("And again.")
    first, second, third = model.requests
    assert offered(first) == offered(second) == {"refund", "skill"}
    assert "The way of a." in second.instructions
    assert offered(third) == EVERYTHING


async def test_skills_together_never_fill_the_window():
    skills = [Skill(name, "Long.", name * 12_000) for name in "abc"]
    skills.append(Skill("huge", "Long.", "x" * 500_000))
    script = [load("huge"), load("a"), load("a"), load("b"), load("c")]
    *_, last = await requests_of(script, skills, context=ContextPolicy(window=8000))
    assert "[skill:a]" in last.instructions and len(last.instructions) < 16_000
    assert "more than half of the context window" in results(last)[-1]


async def test_skills_that_have_expired_make_room():
    skills = [Skill(name, "Long.", name * 12_000, lease_turns=1) for name in "abcd"]
    script = [call for name in "abcd" for call in (load(name), Call("refund"))]
    requests = await requests_of(script, skills, context=ContextPolicy(window=8000))
    assert "[skill:d]" in requests[-2].instructions
    assert max(len(request.instructions) for request in requests) < 4 * 8000
