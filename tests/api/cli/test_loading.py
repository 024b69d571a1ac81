import subprocess
import sys

import pytest

import greenroom

TWO_AGENTS = """
first = Agent(ScriptedModel(["one"]))
second = Agent(ScriptedModel(["two"]))
number = 3
"""


@pytest.mark.parametrize(("option", "shown"), [("--help", "demo"), ("--version", "greenroom 0.")])
def test_help_and_version_load_nothing_heavy(option, shown):
    command = [sys.executable, "-X", "importtime", "-m", greenroom.__name__, option]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert shown in result.stdout
    assert "click" in loaded
    assert not loaded & {"trio", "rich", "httpx2", "msgspec", "attrs"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.py:first"], "Cannot read missing.py: No such file"),
        (["two:first"], "not a Python file"),
        (["empty.py"], "has no Agent"),
        (["two.py"], "more than one Agent. Write two.py:NAME, where NAME is one of: first, second"),
        (["two.py:third"], "no 'third'. Write two.py:NAME, where NAME is one of: first, second"),
        (["two.py:number"], "is of type int, not Agent"),
        (["two.py:first", "--store", "chat.db"], "not a URL"),
        (["two.py:first", "--store", "sqlite:///no/such/chat.db"], "no/such"),
        (["two.py:first", "--store", "sqlite:///two.py"], "two.py"),
        (["two.py:first", "--session", "s"], "--session needs a store"),
        (["two.py:first", "--store", "sqlite:///chat.db", "--session", ""], "printable"),
        (["two.py:first", "--model", "gpt"], "has no prefix"),
        (["two.py:first", "--timeout", "inf"], "give a number of seconds"),
    ],
)
async def test_a_mistake_gets_one_line(shell, arguments, cause):
    shell.write("two.py", TWO_AGENTS)
    shell.write("empty.py", "")
    result = await shell.run_forked("run", *arguments, "hi")
    [line] = result.err.splitlines()
    assert cause in line
    assert (result.status, result.out) == (1, "")


async def test_an_agent_is_chosen_by_name(shell):
    shell.write("two.py", TWO_AGENTS)
    assert (await shell.run("run", "two.py:second", "hi")).out == "two\n"


@pytest.mark.parametrize(
    ("source", "error"), [("1 / 0", "ZeroDivisionError"), ("def (", "SyntaxError")]
)
async def test_an_exception_in_the_file_shows_only_the_users_frames(shell, source, error):
    shell.write("broken.py", source, prelude="")
    result = await shell.run("run", "broken.py", "hi")
    assert result.status == 1
    assert 'broken.py", line 1' in result.err
    assert error in result.err
    assert result.err.count('File "') == 1


@pytest.mark.parametrize("name", ["main.py", "my-agent.v2.py", "typing.py"])
async def test_a_file_has_siblings_dataclasses_and_postponed_annotations(shell, name):
    shell.write("a:b/prices.py", "UNIT = 7", prelude="")
    source = """
        from __future__ import annotations
        from dataclasses import dataclass
        from greenroom import Agent
        from greenroom.simulation import Call, ScriptedModel
        import prices

        @dataclass
        class Basket:
            count: int

        def total(basket: Basket) -> int:
            return basket.count * prices.UNIT

        script = [Call("total", basket={"count": 6}), "ok"]
        alias = shop = Agent(ScriptedModel(script), tools=[total])
        if __name__ == "__main__":
            raise SystemExit("run as a script")
    """
    shell.write(f"a:b/{name}", source, prelude="")
    result = await shell.run("run", f"a:b/{name}", "hi")
    assert "total -> 42" in result.err
    assert result.status == 0
