import pytest

AGENT = """
from greenroom import Agent
from greenroom.simulation import Call, ScriptedModel
{imports}

async def where() -> str:
    return "on trio" if __import__("trio").lowlevel.in_trio_task() else "on asyncio"

agent = Agent(ScriptedModel([Call("where"), "Done."]), tools=[where])
"""


@pytest.mark.parametrize(
    ("imports", "options", "library"),
    [
        ("", [], "asyncio"),
        ("import beside", [], "trio"),
        ("import asyncio, beside", [], "asyncio"),
        ("import asyncio", ["--runs-on", "trio"], "trio"),
    ],
)
async def test_tools_run_on_the_library_that_the_files_import(
    shell, tmp_path, imports, options, library
):
    (tmp_path / "beside.py").write_text("from trio import sleep")
    (tmp_path / "a.py").write_text(AGENT.format(imports=imports))
    result = await shell.run("run", "a.py", "Where?", *options)
    assert f"where -> on {library}" in result.err
