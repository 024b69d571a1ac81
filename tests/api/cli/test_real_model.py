"""Opt-in: set GREENROOM_TEST_BASE_URL to a compatible server, and run with `-s` to see it."""

import os
import shlex

import pytest

from greenroom import Agent, open_runtime

BASE_URL = os.environ.get("GREENROOM_TEST_BASE_URL")
MODEL = f"openai:{os.environ.get('GREENROOM_TEST_MODEL', 'local')}"

pytestmark = pytest.mark.skipif(
    not BASE_URL, reason="needs a real model: set GREENROOM_TEST_BASE_URL to its server"
)

AGENTS = f'''
from greenroom import Agent

def get_temperature(city: str) -> str:
    """Get the temperature in a city."""
    return "17 degrees"

weather = Agent({MODEL!r}, name="weather", tools=[get_temperature])
writer = Agent({MODEL!r}, name="writer", instructions="Do as you are asked.")
'''


@pytest.fixture
def shell(shell):
    shell.patience = 900
    shell.env["OPENAI_BASE_URL"] = BASE_URL
    shell.env["OPENAI_API_KEY"] = os.environ.get("GREENROOM_TEST_API_KEY", "none")
    shell.write("agents.py", AGENTS, prelude="")
    return shell


def show(arguments, result):
    print(f"\n$ greenroom {shlex.join(arguments)}")
    for stream, text in (("stderr", result.err), ("stdout", result.out)):
        for line in text.splitlines():
            print(f"{stream}: {line}")
    print(f"exit status {result.status}")


async def test_it_answers_by_calling_a_tool(shell):
    arguments = ["run", "agents.py:weather", "What is the temperature in Oslo?"]
    result = await shell.run(*arguments)
    show(arguments, result)
    assert result.status == 0
    assert "get_temperature -> 17 degrees" in result.err
    assert "17" in result.out


async def test_a_run_is_cancelled_mid_stream_and_its_session_continued(shell):
    writer = ["run", "agents.py:writer", "--store", "sqlite:///chat.db", "--session", "story"]
    arguments = [*writer, "My name is Ada. Tell me a long story."]
    async with shell.start(*arguments) as command:
        for _ in range(5):
            await command.out.expect(" ")
        command.interrupt()
        cancelled = await command.finish()
    show(arguments, cancelled)
    print("(SIGINT was sent after the fifth word)")
    assert cancelled.status == 130

    arguments = [*writer, "Stop. What is my name? Answer in one word."]
    continued = await shell.run(*arguments)
    show(arguments, continued)
    assert continued.status == 0
    assert "Ada" in continued.out

    async with open_runtime(store=f"sqlite:///{shell.folder}/chat.db") as runtime:
        history = await runtime.session(Agent(MODEL), id="story").history()
    print("\nThe stored history:")
    for message in history:
        print(f"{message.role}{' (incomplete)' * message.incomplete}: {message.text}")
    assert [message.role for message in history] == ["user", "assistant"] * 2
    assert history[1].incomplete
    assert history[1].text.strip() == cancelled.out.strip()
