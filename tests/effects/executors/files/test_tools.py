import pytest

from greenroom import Agent, Decision
from greenroom.effects import ApplyPatch, FileChange, Harness, Hunk, ReadFile, Risk, WriteFile
from greenroom.simulation import Call, FunctionModel


async def results_of(executor, *calls, harness=None, **options):
    waiting, results = list(calls), []

    async def reply(request):
        if request.messages[-1].role == "tool":
            results.append(request.messages[-1].text)
        return waiting.pop(0) if waiting else "Done."

    await Agent(FunctionModel(reply), tools=[executor], harness=harness).run("Go.", **options)
    return results


def test_writing_is_offered_only_where_it_is_allowed(folder):
    reads = ["read_file", "list_files", "search"]
    assert [tool.name for tool in folder.executor("read_only").tools] == reads
    names = [tool.name for tool in folder.executor(prefix="docs_").tools]
    assert names == [f"docs_{name}" for name in (*reads, "write_file", "apply_patch")]
    with pytest.raises(ValueError, match='give one of "follow_reads"'):
        folder.executor(symlinks="follow")


async def test_a_narrower_sandbox_forbids_changes(folder):
    results = [
        await folder.perform(WriteFile("a", "a"), sandbox="read_only"),
        await folder.perform(ApplyPatch([FileChange("a", "delete")], sandbox="read_only")),
    ]
    assert [result.error.code for result in results] == ["effect_denied"] * 2


async def test_reading_needs_no_approval_where_writing_does(folder):
    folder.fill({"shutdown.py": ""})
    assert (await folder.perform(ReadFile("shutdown.py"), ask_from=Risk.MEDIUM)).ok
    result = await folder.perform(WriteFile("a", "a"), ask_from=Risk.MEDIUM)
    assert result.error.code == "approval_required"


async def test_a_model_uses_every_tool(folder):
    hunks = [{"old_text": "1", "new_text": "2"}]
    *_, listed, found, read = await results_of(
        folder.executor(),
        Call("write_file", path="src/a.py", content="x = 1\n"),
        Call("apply_patch", changes=[{"path": "src/a.py", "hunks": hunks}]),
        Call("list_files"),
        Call("search", query="x ="),
        Call("read_file", path="src/a.py"),
    )
    assert listed == "[entries: 2]\nsrc/\nsrc/a.py"
    assert found == "[matching lines: 1]\nsrc/a.py:1:1:x = 2"
    assert read.endswith("]\nx = 2\n")


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (Call("read_file", path="a", start_line=0), "'start_line' must be >= 1"),
        (Call("search", query=""), "query must be one line"),
        (Call("search", query="a\nb"), "query must be one line"),
        (Call("write_file", path="a", content="", expected_version="abc"), "all 64 digits"),
        (Call("apply_patch", changes=[]), "1 to 1000 changes"),
        (Call("apply_patch", changes=[{"path": "a"}]), "needs 'hunks'"),
        (Call("apply_patch", changes=[{"path": "a", "content": ""}]), "takes no 'content'"),
        (
            Call(
                "apply_patch", changes=[{"path": "a", "hunks": [{"old_text": "", "new_text": ""}]}]
            ),
            "old_text is empty",
        ),
    ],
)
async def test_a_model_is_told_what_is_wrong_with_its_arguments(folder, call, reason):
    (result,) = await results_of(folder.executor(), call)
    assert reason in result


async def test_an_approver_can_edit_a_patch(folder):
    def edit(request):
        (change,) = request.arguments["changes"]
        edited = {**change, "hunks": [{"old_text": "a", "new_text": "approved"}]}
        return Decision.approve(arguments={"changes": [edited]})

    folder.fill({"a": "a"})
    call = Call(
        "apply_patch", changes=[{"path": "a", "hunks": [{"old_text": "a", "new_text": ""}]}]
    )
    await results_of(folder.executor(), call, harness=Harness(ask_from=Risk.MEDIUM), approve=edit)
    assert folder.snapshot() == {"a": b"approved"}


def test_text_that_no_file_can_hold_is_refused():
    with pytest.raises(ValueError, match="half a surrogate pair"):
        Hunk("a", "\udc80")
