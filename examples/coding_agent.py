"""An agent finds and fixes a failing test in a git repository, and needs one approval.

The model is scripted, so this needs no key. For a real one, use "openai:gpt-5-mini", and leave
out `allow_advisory`, which lets commands run unconfined where bubblewrap does not work.
"""

import subprocess
import tempfile
import textwrap
from pathlib import Path

import trio

from greenroom import Agent, open_runtime
from greenroom.effects import Workspace
from greenroom.simulation import Call, ScriptedModel

PROJECT = {
    "prices.py": """\
def discounted(cents, percent):
    return cents * percent // 100


if __name__ == "__main__":
    print(discounted(4900, 10))
""",
    "test_prices.py": """\
import unittest

from prices import discounted


class Discounts(unittest.TestCase):
    def test_a_fifth_off(self):
        self.assertEqual(discounted(1000, 20), 800)
""",
}

FIX = {"old_text": "cents * percent", "new_text": "cents * (100 - percent)"}
SCRIPT = [
    Call("run_command", argv=["python", "-m", "unittest"]),
    Call("search", query="def discounted"),
    Call("read_file", path="prices.py"),
    Call("apply_patch", changes=[{"path": "prices.py", "hunks": [FIX]}]),
    Call("run_command", argv=["python", "-m", "unittest"]),
    # The host has not listed this command, so it waits for approval.
    Call("run_command", argv=["python", "prices.py"]),
    Call("git", operation="diff"),
    "The function gave the discount, not the price. The test passes now.",
]


def make_repository(folder):
    for name, text in PROJECT.items():
        Path(folder, name).write_text(text)
    settings = ["user.name=Ana", "user.email=ana@example.com", "commit.gpgSign=false"]
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for words in (["init"], ["add", "."], ["commit", "-m", "Add prices"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)


def approve(request):
    print(f"Approved: {request.effect.description} ({request.reason})\n")
    return True


async def main(folder):
    workspace = Workspace(
        folder,
        sandbox="workspace_write",
        allow_commands=["python -m unittest"],
        allow_advisory=True,
    )
    coder = Agent(ScriptedModel(SCRIPT), name="coder", tools=[workspace])
    async with open_runtime(approve=approve) as runtime:
        session = runtime.session(coder)
        await session.run("A test fails. Find out why, and fix it.")
        for message in await session.history():
            for call in message.calls:
                print(f"> {call.name} {call.arguments}")
            if message.text:
                print(textwrap.indent(message.text, "    " if message.role == "tool" else ""))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make_repository(folder)
        trio.run(main, folder)
