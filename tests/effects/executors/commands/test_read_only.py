"""What a harness whose ceiling is "read_only" leaves of the most permissive workspace."""

import subprocess

import pytest

from greenroom import tool
from greenroom.effects import (
    ApplyPatch,
    Batch,
    ExecuteCommand,
    ExecutionPolicy,
    FileChange,
    Git,
    Harness,
    LocalProcess,
    ReadFile,
    WriteFile,
    invoke,
)

CEILING = {"sandbox": "read_only"}


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("sandbox", ["workspace_write", "full_access"])
async def test_nothing_is_written(confined, perform, root, tmp_path, sandbox):
    (root / "file").write_text("text")
    for words in (["init", "-q"], ["add", "file"]):
        subprocess.run(["git", *words], cwd=root, check=True)  # noqa: ASYNC221
    before = snapshot(tmp_path)

    async def attempt(request):
        return await perform(request, terms=CEILING, sandbox=sandbox, writable_git=True)

    for request in [
        WriteFile("new", "text"),
        WriteFile("new", "text", sandbox="full_access"),
        Batch([WriteFile("new", "text")], sandbox="full_access"),
        ApplyPatch([FileChange("new", "create", content="text")]),
    ]:
        assert "read-only" in (await attempt(request)).text
    for argv in [
        ["touch", "new"],
        ["rm", "file"],
        ["git", "config", "core.editor", "vi"],
        ["git", "rm", "--cached", "file"],
    ]:
        result = await attempt(ExecuteCommand(argv, sandbox="full_access"))
        assert result.output.metadata["exit_code"] != 0
    await attempt(ExecuteCommand(["touch", str(tmp_path / "outside")]))

    for request in (ReadFile("file"), Git("status"), Git("diff"), ExecuteCommand(["cat", "file"])):
        assert (await attempt(request)).ok
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("sandbox", ["read_only", "workspace_write", "full_access"])
async def test_a_command_that_cannot_be_confined_is_refused(unconfined, perform, root, sandbox):
    result = await perform(ExecuteCommand(["touch", "made"]), terms=CEILING, sandbox=sandbox)
    assert (result.error.code, list(root.iterdir())) == ("effect_denied", [])
    assert "must not write" in result.text


async def test_a_local_process_is_refused(root):
    adapter = LocalProcess(root)
    policy = ExecutionPolicy(
        filesystem="cwd", network="allow", time_ms=60_000, capability_ceiling=["build.run"]
    )

    @tool(capability="build.run", policy=policy)
    async def build() -> None:
        await adapter.run(["touch", "made"], policy)

    for sandbox, may_write in [("read_only", False), ("workspace_write", True)]:
        harness = Harness(adapter=adapter, sandbox=sandbox)
        result = await invoke(build, {}, capabilities=["build.run"], harness=harness)
        assert result.ok == (root / "made").exists() == may_write
