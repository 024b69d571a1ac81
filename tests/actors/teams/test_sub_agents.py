"""The terms of a child: what it is told, what it may use, and what its failure means."""

import pytest
import trio

from greenroom import Agent, Limits, Memory, ModelError, RunError, open_runtime, tool
from greenroom.effects import Annotations, Workspace
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from greenroom.workflows import Spawn


@tool(annotations=Annotations(read_only=True))
async def look() -> str:
    return "seen"


async def change() -> str:
    return "changed"


def above(child, *, limits=Limits(), **terms):
    script = [Call(child.name, task="Do it."), "done"]
    return Agent(
        ScriptedModel(script),
        name=f"above_{child.name}",
        instructions="Be brief.",
        tools=[child.as_tool(**terms)],
        limits=limits,
    )


def result_seen_by(agent):
    return next(m for m in agent.model.requests[-1].messages if m.role == "tool")


def offered_to(agent):
    return [spec.name for spec in agent.model.requests[0].tools]


@pytest.mark.parametrize(
    ("terms", "instructions", "conversation", "writes"),
    [
        ({}, False, False, True),
        ({"role": "explore"}, True, False, False),
        ({"role": "plan"}, True, True, True),
        ({"role": "implement"}, True, True, True),
        ({"role": "verify"}, True, False, False),
        ({"role": "explore", "isolation": "shared", "inherits": "none"}, False, False, True),
    ],
)
async def test_a_role_sets_inheritance_and_isolation(terms, instructions, conversation, writes):
    child = Agent(ScriptedModel(["ok"]), name="child", instructions="Mine.", tools=[look, change])
    assert (await above(child, **terms).run("The code word is heron.")).output == "done"
    [request] = child.model.requests
    assert request.instructions.startswith("Mine.")
    assert ("Be brief." in request.instructions) == instructions
    assert any("heron" in message.text for message in request.messages) == conversation
    assert request.messages[-1].text == "Do it."
    assert offered_to(child) == ["look", "change"][: 1 + writes]


async def test_the_form_of_the_parents_answer_is_not_inherited():
    child = Agent(ScriptedModel(["ok"]), name="child")
    script = [Call("child", task="x"), "[1]"]
    parent = Agent(ScriptedModel(script), tools=[child.as_tool(role="plan")], output_type=list[int])
    assert (await parent.run("Go.")).output == [1]
    assert child.model.requests[0].instructions == ""


async def test_read_only_binds_grandchildren_and_their_workspaces(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    calls = [Call("write_file", path="a.txt", content="new"), Call("change")]
    script = [[*calls, Call("read_file", path="a.txt")], "tried"]
    leaf = Agent(
        ScriptedModel(script),
        name="leaf",
        tools=[Workspace(tmp_path, sandbox="workspace_write"), change],
        memory=Memory(),
    )
    await above(above(leaf), isolation="read_only").run("Go.")
    written, changed, read = (m for m in leaf.model.requests[-1].messages if m.role == "tool")
    assert (written.code, changed.code, "old" in read.text) == ("tool_unknown",) * 2 + (True,)
    assert "memory" in offered_to(leaf) and "remember" not in offered_to(leaf)
    assert (tmp_path / "a.txt").read_text() == "old"


async def test_filters_must_both_match_and_bind_descendants():
    leaf = Agent(ScriptedModel(["ok"]), name="leaf", tools=[look, change])
    script = [Call("leaf", task="x"), "ok"]
    tools = [look, change, leaf.as_tool()]
    child = Agent(ScriptedModel(script), name="child", tools=tools, memory=Memory())
    await above(child, allowed_tools=["l*", "memory"], allowed_kinds=["tool", "agent"]).run("Go.")
    assert (offered_to(child), offered_to(leaf)) == (["look", "leaf"], ["look"])


def failing(times):
    sessions = []

    async def reply(request):
        sessions.append(request.session_id)
        if len(sessions) <= times:
            raise ModelError("No.", kind="bad_request")
        return "at last"

    return Agent(FunctionModel(reply), name="child"), sessions


@pytest.mark.parametrize(("failures", "tries", "ok"), [(2, 3, True), (9, 3, False)])
async def test_a_failed_child_is_tried_again_in_a_fresh_session(failures, tries, ok):
    child, sessions = failing(failures)
    parent = above(child, on_failure="retry")
    outcome = await parent.run("Go.")
    assert (len(set(sessions)), outcome.usage.sub_agents) == (tries, tries)
    assert result_seen_by(parent).is_error != ok


async def test_a_failure_is_a_result_unless_it_is_propagated(autojump_clock):
    assert (await above(failing(1)[0]).run("Go.")).output == "done"

    async def slow() -> None:
        await trio.sleep(1000)

    script = [[Call("slow"), Call("child", task="x")]]
    parent = Agent(
        ScriptedModel(script), tools=[slow, failing(1)[0].as_tool(on_failure="propagate")]
    )
    async with open_runtime() as runtime:
        session = runtime.session(parent)
        outcome = await session.run("Go.")
        results = [m.result for m in await session.history() if m.role == "tool"]
    assert isinstance(outcome.error, RunError) and "'child' ended as error" in str(outcome.error)
    assert results == ["in_doubt", "failed"] and trio.current_time() < 1000


@pytest.mark.parametrize("policy", ["retry", "propagate"])
async def test_a_cancelled_child_has_not_failed(policy, autojump_clock):
    child = Agent(ScriptedModel(["ok"], latency=60), name="child")
    async with open_runtime() as runtime:
        run = await runtime.session(above(child, on_failure=policy)).start("Go.")
        await trio.sleep(1)
        await run.children[0].cancel()
        assert (await run.wait()).output == "done"
    assert len(child.model.requests) == 1


async def test_retries_count_against_the_quota():
    child, sessions = failing(9)
    await above(child, on_failure="retry", retries=5, limits=Limits(sub_agents=2)).run("Go.")
    assert len(sessions) == 2


async def test_remote_is_refused_before_anything_runs():
    parent = above(above(Agent(ScriptedModel([]), name="leaf"), isolation="remote"))
    with pytest.raises(ValueError, match="no cluster"):
        await parent.run("Go.")
    assert parent.model.requests == []


@pytest.mark.parametrize(
    ("terms", "advice"),
    [
        ({"role": "explorer"}, "'explore'"),
        ({"isolation": "readonly"}, "'read_only'"),
        ({"isolation": "worktree"}, "no Workspace"),
        ({"inherits": True}, "'system_only'"),
        ({"allowed_tools": "look"}, "a list"),
        ({"allowed_kinds": ["tools"]}, "mcp_server"),
        ({"on_failure": "raise"}, "'propagate'"),
        ({"retries": -1}, "from 0 to 16"),
    ],
)
def test_bad_terms_say_what_would_do(terms, advice):
    with pytest.raises(ValueError, match=advice):
        Agent(ScriptedModel([])).as_tool(**terms)


@pytest.mark.parametrize("option", ["allowed_tools", "allowed_kinds"])
def test_an_empty_filter_is_not_taken_for_no_filter(option):
    child = Agent(ScriptedModel([]), name="child")
    with pytest.raises(ValueError, match="leave it out to allow all"):
        child.as_tool(**{option: []})
    with pytest.raises(ValueError, match="leave it out to allow all"):
        Spawn("node", child, "Go.", **{option: []})
