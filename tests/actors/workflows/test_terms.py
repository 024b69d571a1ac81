"""What binds the agents of nodes, and what reaches a workflow from outside."""

import pytest
import trio

from greenroom import Agent, Handoff, Hooks, ToolError, open_runtime
from greenroom.effects import Harness, Workspace
from greenroom.simulation import Call, ScriptedModel
from greenroom.workflows import Spawn, Tournament, Workflow, submit_workflow_nodes
from support.agents import Gate, add, scripted
from support.workflows import echo, look, run


def handy(name="handy", reply="left"):
    return scripted(reply, name=name, tools=[add, look])


def offered(agent):
    return {spec.name for request in agent.model.requests for spec in request.tools}


@pytest.mark.parametrize(
    "options", [{"trust": "quarantined"}, {"role": "explore"}, {"allowed_tools": ["look", "sub*"]}]
)
async def test_a_node_and_what_it_submits_are_held_to_its_terms(options):
    helper = handy()
    submit = Call("submit_workflow_nodes", nodes=[{"name": "h", "agent": "handy"}])
    lead = scripted(submit, "led", name="lead", tools=[add, submit_workflow_nodes([helper])])
    await run(Spawn("lead", lead, **options))
    assert (offered(lead), offered(helper)) == ({"submit_workflow_nodes"}, {"look"})


async def test_entrants_and_judges_are_read_only():
    judge, entrant = handy("judge"), handy("entrant")
    await run(Tournament("t", judge, entrants=["a", "b"], entrant=entrant))
    assert offered(judge) == offered(entrant) == {"look"}


async def test_a_filter_on_a_workflow_holds_the_tools_of_its_nodes():
    worker = handy()
    flow = Workflow("flow", [Spawn("a", worker)])
    tools = [flow.as_tool(allowed_tools=["look"])]
    await scripted(Call("flow", task="Go."), "done", tools=tools).run("Go.")
    assert offered(worker) == {"look"}


async def test_its_tool_hooks_bind_its_nodes():
    async def refuse(*_):
        raise ToolError("Not here.")

    worker = scripted(Call("add", a=1, b=2), "done", tools=[add])
    await run(Spawn("a", worker), hooks=Hooks(before_tool=refuse))
    assert "Not here." in worker.model.requests[-1].messages[-1].text


async def test_a_remote_node_is_refused_before_anything_runs():
    first = echo("first")
    with pytest.raises(ValueError, match="no cluster"):
        await run(Spawn("a", first), Spawn("b", echo(), "{a}", isolation="remote"))
    assert first.model.requests == []


def test_it_cannot_be_handed_a_conversation():
    with pytest.raises(TypeError, match="as_tool"):
        Agent(ScriptedModel([]), handoffs=[Handoff(Workflow("flow", [Spawn("a", echo())]))])


async def test_the_changes_of_a_node_come_back_as_patches(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    folder = tmp_path / "repository"
    git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@b.example"]
    folder.mkdir()
    for arguments in (["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]):
        await trio.run_process([*git, *arguments])
    coder = Agent(
        ScriptedModel([Call("write_file", path="new.txt", content="hello\n"), "Written."]),
        tools=[Workspace(folder, sandbox="workspace_write")],
        harness=Harness(ask_from=None),
    )
    outcome = await run(Spawn("code", coder, role="implement"), Spawn("review", echo(), "{code}"))
    (patch,) = outcome.nodes["code"].patches
    assert "+hello" in patch and patch in outcome.output
    assert outcome.nodes["code"].output == "Written." and not (folder / "new.txt").exists()


async def test_a_critical_signal_does_not_stop_its_nodes(autojump_clock):
    gate = Gate()
    async with open_runtime() as runtime:
        session = runtime.session(Workflow("flow", [Spawn("a", gate.agent())]))
        started = await session.start("Go.")
        await gate.entered()
        await session.signal("Stop!", urgency="critical")
        await trio.sleep(1)
        gate.open()
        assert ((await started.wait()).output, gate.entries) == ("done", 1)
