import os
import shutil
import subprocess
import sys
from itertools import count

import pytest
import trio

from greenroom import ToolError
from greenroom.effects import (
    ExecuteCommand,
    Git,
    Harness,
    ReadFile,
    Workspace,
    WriteFile,
    open_harness,
)
from greenroom.effects._executors.git.worktrees import Worktree
from greenroom.effects._host import Host

pytestmark = pytest.mark.parametrize("repository", ["confined"], indirect=True)

IDENTITY = ["-c", "user.name=Bo", "-c", "user.email=bo@example.com"]


@pytest.fixture(autouse=True)
def homes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state/greenroom/worktrees"


def writable(path, **settings):
    return Workspace(path, sandbox="workspace_write", **settings)


async def made(workspace, name="run_1"):
    worktree = Worktree(workspace, name)
    await worktree.ensure()
    return worktree, worktree.workspace._root.path


async def perform(worktree, request):
    async with open_harness(Harness(executors=[worktree.workspace])) as harness:
        return await harness.perform(request, approved=True)


def contents(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.relative_to(folder).parts)
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else (path.read_bytes(), path.stat().st_mode)
        )
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def apply(patch, folder):
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=folder, check=True)


def traces(repository, homes):
    listed = repository.git("worktree", "list").splitlines()[1:]
    return [*listed, *homes.glob("*"), *(repository.path / ".git").rglob("greenroom*")]


async def test_it_starts_from_the_files_as_they_are_and_leaves_the_parent_alone(repository, homes):
    repository.commit({"kept": "1", "staged": "1", "edited": "1", "deleted": "1", "old.log": "1"})
    repository.write({"staged": "2", ".gitignore": "*.log"})
    repository.git("add", "staged")
    repository.write({"edited": "2", "new/file": "2", "new.log": "2", "mine": "2"})
    repository.write({".git/info/exclude": "mine"})
    (repository.path / "deleted").unlink()

    def state():
        index = (repository.path / ".git/index").read_bytes()
        status = repository.git("--no-optional-locks", "status", "--short", "--branch")
        return index, status, repository.git("for-each-ref"), contents(repository.path)

    before = state()
    worktree, root = await made(writable(repository.path))
    wanted = {name: value for name, value in before[3].items() if name not in ("new.log", "mine")}
    assert contents(root) == wanted
    assert str(root) in repository.git("worktree", "list")
    assert (await perform(worktree, Git("status"))).output.metadata["changes"] == []
    assert await worktree.patch() == ""
    assert state() == before

    await worktree.remove()
    await worktree.remove()
    assert (state(), traces(repository, homes)) == (before, [])
    repository.git("fsck", "--strict")
    with pytest.raises(ToolError, match="gone"):
        await worktree.patch()


async def test_every_kind_of_change_comes_back(repository):
    names = ["edited", "deleted", "to_folder", "to_link/file", "script", "latin"]
    repository.commit(dict.fromkeys(names, "one\n") | {".gitattributes": "*.bat text eol=crlf"})
    repository.commit({"run.bat": "a\r\nb\r\n"})
    worktree, root = await made(writable(repository.path))
    (root / "edited").write_text("two, with no line end")
    (root / "run.bat").write_bytes(b"a\r\nc\r\n")
    (root / "deleted").unlink()
    (root / "to_folder").unlink()
    (root / "to_folder").mkdir()
    (root / "to_folder/naïve name").write_text("diff --git a b\n")
    shutil.rmtree(root / "to_link")
    (root / "script").chmod(0o755)
    (root / "link").symlink_to("script")
    (root / "latin").write_bytes("café\n".encode("latin-1"))
    (root / "image").write_bytes(bytes(range(256)))
    (root / "empty").touch()
    (root / os.fsdecode(b"caf\xe9")).write_text("an odd name")
    repository.git("init", str(root / "inner"))
    (root / "inner/file").write_text("in a repository of its own")
    os.mkfifo(root / "pipe")

    patch = await worktree.patch()
    assert "+two, with no line end" in patch
    apply(patch, repository.path)
    assert contents(repository.path) == contents(root)


async def test_a_folder_that_became_a_link_is_not_followed(repository, tmp_path):
    repository.commit({"docs/key": "public"})
    (tmp_path / "key").write_text("private")
    worktree, root = await made(writable(repository.path))
    shutil.rmtree(root / "docs")
    (root / "docs").symlink_to(tmp_path)
    patch = await worktree.patch()
    assert "-public" in patch and "private" not in patch
    await worktree.remove()
    assert (tmp_path / "key").exists()


async def test_closed_folders_are_removed_too(repository, homes):
    worktree, root = await made(writable(repository.path))
    (root / "cache/inner").mkdir(parents=True)
    (root / "cache").chmod(0)
    await worktree.remove()
    assert traces(repository, homes) == []


async def test_a_child_commits_but_cannot_touch_its_parent(repository):
    repository.commit({"file": "1", ".gitignore": "*.log"})
    workspace = writable(repository.path, writable_git=True, prefix="repo_")
    worktree, _ = await made(workspace)
    assert worktree.workspace.tools == workspace.tools

    async def code_of(*argv):
        return (await perform(worktree, ExecuteCommand(argv))).output.metadata["exit_code"]

    await perform(worktree, WriteFile("forced.log", "2"))
    assert await code_of("git", "add", "-f", "forced.log") == 0
    assert await code_of("git", *IDENTITY, "commit", "-m", "Add a log") == 0
    assert (await perform(worktree, Git("status"))).output.metadata["changes"] == []
    assert await code_of("git", "update-ref", "refs/heads/main", "HEAD") != 0
    assert await code_of("git", "config", "core.editor", "x") != 0
    assert await code_of("cat", str(repository.path / "file")) != 0
    apply(await worktree.patch(), repository.path)
    assert (repository.path / "forced.log").read_text() == "2"


async def test_commands_read_git_and_by_default_cannot_write_it(repository):
    repository.commit({"file": "1"})
    worktree, _ = await made(writable(repository.path))
    assert "private things" in (await perform(worktree, ExecuteCommand(["git", "log"]))).text
    for argv in (["git", *IDENTITY, "commit", "--allow-empty", "-m", "x"], ["rm", ".git"]):
        assert (await perform(worktree, ExecuteCommand(argv))).output.metadata["exit_code"] != 0


async def test_a_workspace_in_a_subfolder_and_a_worktree_of_that(repository, homes):
    repository.commit({"app/main.py": "1\n", "other": "secret"})
    child, _ = await made(writable(repository.path / "app"))
    await perform(child, WriteFile("child.py", "2\n"))
    assert (await perform(child, Git("changed_files"))).output.metadata["files"] == ["child.py"]
    assert "secret" not in (await perform(child, ExecuteCommand(["git", "show"]))).text

    grandchild, _ = await made(child.workspace, "run_2")
    assert "2" in (await perform(grandchild, ReadFile("child.py"))).text
    await perform(grandchild, WriteFile("grandchild.py", "3\n"))
    assert "b/app/child.py" not in await grandchild.patch()
    apply(await grandchild.patch(), child.workspace._root.path)
    apply(await child.patch(), repository.path / "app")
    assert sorted(contents(repository.path / "app")) == ["child.py", "grandchild.py", "main.py"]
    await child.remove()
    await grandchild.remove()
    assert traces(repository, homes) == []


async def test_another_process_finds_it_again(repository):
    repository.commit({"file": "1\n"})
    _, root = await made(writable(repository.path))
    (root / "file").write_text("2\n")
    repository.write({"later": "3"})
    script = (
        "import sys, trio\n"
        "from greenroom.effects import Workspace\n"
        "from greenroom.effects._executors.git.worktrees import Worktree\n"
        "worktree = Worktree(Workspace(sys.argv[1]), 'run_1')\n"
        "trio.run(worktree.ensure)\n"
        "print(trio.run(worktree.patch))"
    )
    argv = [sys.executable, "-c", script, repository.path]
    patch = (await trio.run_process(argv, capture_stdout=True)).stdout.decode()
    assert "-1\n+2\n" in patch and "later" not in patch


async def test_many_at_once_under_any_names(repository, homes):
    repository.commit({"file": "1"})
    workspace = writable(repository.path)

    async def work(name):
        worktree, root = await made(workspace, name)
        (root / "note").write_text(f"{name!a}\n")
        assert (await worktree.patch()).endswith(f"@@ -0,0 +1 @@\n+{name!a}\n")
        await worktree.remove()

    async with trio.open_nursery() as nursery:
        for name in ["a", "A", "../..", "", "-f", "x" * 5000, "\0", "\udc80"]:
            nursery.start_soon(work, name)
    assert traces(repository, homes) == []


@pytest.fixture(params=["--quiet", "--object-format=sha256", "--ref-format=reftable"])
def new_repository(request, repository, tmp_path):
    """Sync, since a skip that is raised under trio loses its reason."""
    folder = tmp_path / "new"
    if subprocess.run(["git", "init", request.param, folder], capture_output=True).returncode:
        pytest.skip(f"this git lacks {request.param}")
    return folder


async def test_a_new_repository_in_any_format(new_repository):
    folder = new_repository
    worktree, root = await made(writable(folder))
    (root / "first").write_text("1")
    assert (await perform(worktree, Git("changed_files"))).output.metadata["files"] == ["first"]
    apply(await worktree.patch(), folder)
    assert contents(folder) == contents(root)


async def test_refusals_say_why(repository, tmp_path, homes, monkeypatch):
    repository.commit({".gitignore": "build/"})
    for folder, reason in [
        (tmp_path / "plain", "not in a git repository"),
        (repository.path / "build/out", "ignores its folder"),
    ]:
        folder.mkdir(parents=True)
        worktree = Worktree(Workspace(folder), "run_1")
        with pytest.raises(ToolError, match=reason):
            await worktree.ensure()
        await worktree.remove()
    assert traces(repository, homes) == []

    for state, reason in [(".", "inside the workspace"), ("../blocked", "could not be made")]:
        (tmp_path / "blocked").touch()
        monkeypatch.setenv("XDG_STATE_HOME", str(repository.path / state))
        with pytest.raises(ToolError, match=f"{reason}.*XDG_STATE_HOME"):
            await made(Workspace(repository.path))


async def test_a_huge_patch_is_refused_and_nothing_is_lost(repository):
    worktree, root = await made(writable(repository.path))
    (root / "huge").write_text(("x" * 1023 + "\n") * 8200)
    with pytest.raises(ToolError, match="more than 8,388,608 bytes"):
        await worktree.patch()
    (root / "huge").write_text("small\n")
    assert "+small" in await worktree.patch()


async def test_nothing_in_a_repository_runs_on_the_host(repository, tmp_path, monkeypatch):
    witness, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {witness}\ncat")
    program.chmod(0o755)

    def rig(tree):
        for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"):
            repository.git("-C", str(tree), "config", key, str(program))
        for hook in ("post-checkout", "post-index-change", "reference-transaction"):
            (tree / ".git/hooks").mkdir(exist_ok=True)
            shutil.copy(program, tree / ".git/hooks" / hook)
        (tree / ".gitattributes").write_text("* filter=x diff=x")

    repository.commit({"file": "1\n"})
    rig(repository.path)
    (repository.path / "bin").mkdir()
    shutil.copy(program, repository.path / "bin/git")
    monkeypatch.setenv("PATH", f"{repository.path}/bin:{os.environ['PATH']}")
    worktree, root = await made(writable(repository.path, writable_git=True))
    (root / ".git").unlink()
    for tree in (root, root / "inner"):
        repository.git("init", str(tree))
        rig(tree)
        (tree / "file").write_text("2\n")

    assert (await worktree.patch()).count("+2\n") == 2
    await perform(worktree, Git("status"))
    nested, _ = await made(worktree.workspace, "run_2")
    await nested.remove()
    await worktree.remove()
    assert not witness.exists()


class CancellingHost(Host):
    """Cancels its `scope` as the step of a given number begins."""

    def __init__(self, step):
        super().__init__()
        self.scope = trio.CancelScope()
        self._steps_left = step

    async def call_blocking(self, function):
        token = trio.lowlevel.current_trio_token()
        is_due = self._steps_left == 0
        self._steps_left -= 1

        def step():
            if is_due:
                token.run_sync_soon(self.scope.cancel)
            return function()

        return await super().call_blocking(step)


async def test_a_cancel_at_any_step_leaves_it_fit_to_finish_or_remove(repository, homes):
    repository.commit({"file": "1\n"})
    workspace = writable(repository.path)
    for step in count():
        host = CancellingHost(step)
        worktree = Worktree(workspace, "run_1", host=host)
        with host.scope:
            await worktree.ensure()
            await worktree.patch()
        if step % 2:
            await worktree.ensure()
            (worktree.workspace._root.path / "file").write_text("2\n")
            assert "-1\n+2\n" in await worktree.patch()
        is_last = not host.scope.cancel_called
        with trio.CancelScope() as ending:
            ending.cancel()
            await worktree.remove()
        assert traces(repository, homes) == []
        if is_last:
            break
    assert step > 20
