"""Children that work in a real git worktree."""

import subprocess

import pytest
import trio

from greenroom import Agent, open_runtime, tool
from greenroom.effects import Harness, Workspace
from greenroom.effects._executors.git.worktrees import Worktree, patches
from greenroom.events import ToolFinished
from greenroom.simulation import Call, ScriptedModel

WRITE = Call("write_file", path="new.txt", content="hello\n")


def git(repository, *arguments, **options):
    command = ["git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@b.example"]
    return subprocess.check_output([*command, *arguments], text=True, **options)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    folder = tmp_path / "repository"
    folder.mkdir()
    (folder / "old.txt").write_text("old\n")
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


def assert_untouched(repository):
    assert git(repository, "status", "--porcelain") == ""
    assert len(git(repository, "worktree", "list").splitlines()) == 1
    assert list(repository.parent.glob("state/greenroom/worktrees/*")) == []


@tool(approval="required")
async def gated() -> None:
    pass


def coder(repository, *script, name="coder"):
    tools = [Workspace(repository, sandbox="workspace_write"), gated]
    return Agent(ScriptedModel(script), name=name, tools=tools, harness=Harness(ask_from=None))


def above(child, name="lead", **terms):
    script = [Call(child.name, task="Write it."), "done"]
    return Agent(ScriptedModel(script), name=name, tools=[child.as_tool(**terms)])


def result_seen_by(agent):
    return agent.model.requests[-1].messages[-1].text


@pytest.mark.parametrize("is_nested", [False, True])
async def test_the_changes_come_back_as_a_patch(repository, is_nested):
    child = coder(repository, WRITE, "Written.")
    lead = above(above(child, "middle") if is_nested else child, role="implement")
    async with open_runtime() as runtime, runtime.session(lead).stream("Go.") as events:
        [result] = [event async for event in events if isinstance(event, ToolFinished)]
    assert_untouched(repository)
    assert "+hello" in result_seen_by(lead)
    git(repository, "apply", input=result.display.content)
    assert (repository / "new.txt").read_text() == "hello\n"


async def test_workspaces_of_one_folder_share_a_worktree_and_keep_their_settings(repository):
    script = [Call("read_file", path="new.txt"), Call("write_file", path="no", content=""), "Fine."]
    tools = [Workspace(repository, sandbox="read_only")]
    checker = Agent(ScriptedModel(script), name="checker", tools=tools)
    child = Agent(
        ScriptedModel([WRITE, Call("checker", task="Check it."), "Written."]),
        name="coder",
        tools=[Workspace(repository, sandbox="workspace_write"), checker.as_tool()],
        harness=Harness(ask_from=None),
    )
    lead = above(child, isolation="worktree")
    await lead.run("Go.")
    assert "hello" in checker.model.requests[1].messages[-1].text
    assert result_seen_by(lead).count("diff --git") == 1
    assert_untouched(repository)


async def test_a_failed_child_still_gives_its_patch(repository):
    lead = above(coder(repository, WRITE), isolation="worktree")
    await lead.run("Go.")
    assert "did not finish" in result_seen_by(lead) and "+hello" in result_seen_by(lead)
    assert_untouched(repository)


@pytest.mark.parametrize("limit", ["patch", "result"])
async def test_changes_that_fit_no_patch_are_kept(repository, monkeypatch, limit):
    write = Call("write_file", path="new.txt", content="hello\n" * 500)
    tool = coder(repository, write, "Written.").as_tool(isolation="worktree")
    harness = Harness(ask_from=None, output_bytes=2000) if limit == "result" else None
    lead = Agent(ScriptedModel([Call("coder", task="Go."), "done"]), tools=[tool], harness=harness)
    if limit == "patch":
        monkeypatch.setattr(patches, "MAX_PATCH_BYTES", 2000)
    await lead.run("Go.")
    assert_untouched(repository)
    [kept] = repository.parent.glob("state/greenroom/kept/*")
    assert f"kept in {kept}" in result_seen_by(lead)
    files = {each.name: each.read_text() for each in kept.iterdir()}
    assert files == {"old.txt": "old\n", "new.txt": "hello\n" * 500}


async def test_a_cancel_leaves_nothing(repository):
    lead = above(coder(repository, WRITE, Call("gated")), isolation="worktree")
    async with open_runtime() as runtime:
        run = await runtime.session(lead).start("Go.")
        await runtime.approvals.next()
        assert len(git(repository, "worktree", "list").splitlines()) == 2
        await run.cancel()
        assert_untouched(repository)


async def test_a_cancel_while_it_is_made_leaves_nothing(repository, monkeypatch):
    made, ensure = trio.Event(), Worktree.ensure

    async def ensure_and_hang(self):
        await ensure(self)
        made.set()
        await trio.sleep_forever()

    monkeypatch.setattr(Worktree, "ensure", ensure_and_hang)
    async with open_runtime() as runtime:
        run = await runtime.session(above(coder(repository), isolation="worktree")).start("Go.")
        await made.wait()
        await run.cancel()
        assert_untouched(repository)


async def test_it_outlives_a_restart(repository, tmp_path):
    lead = above(coder(repository, WRITE, Call("gated"), "Written."), isolation="worktree")
    options = {"store": f"sqlite:///{tmp_path}/s.db", "agents": [lead]}
    async with open_runtime(**options) as runtime:
        await runtime.session(lead).start("Go.")
        request = await runtime.approvals.next()
    async with open_runtime(**options) as runtime:
        [run] = await runtime.resume()
        await runtime.approvals.approve(request.id)
        await run.wait()
    assert "+hello" in result_seen_by(lead)
    assert_untouched(repository)


async def test_a_crash_between_the_ending_and_the_removal_loses_nothing(repository, monkeypatch):
    remove, crashes = Worktree.remove, [RuntimeError("The session actor crashes.")]

    async def crash_once(self):
        if crashes:
            raise crashes.pop()
        await remove(self)

    monkeypatch.setattr(Worktree, "remove", crash_once)
    child = coder(repository, WRITE, "Written.")
    lead = above(child, isolation="worktree")
    await lead.run("Go.")
    assert (crashes, len(child.model.requests)) == ([], 2)
    assert "+hello" in result_seen_by(lead)
    assert_untouched(repository)


async def test_outside_a_repository_the_child_never_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "plain").mkdir()
    child = coder(tmp_path / "plain", WRITE)
    lead = above(child, isolation="worktree")
    await lead.run("Go.")
    assert "repository" in result_seen_by(lead) and child.model.requests == []
