"""The commands of each page's console blocks run, in order, in one folder.

A command must succeed, unless its comment says that it fails.
"""

import os
import re
import subprocess
import sysconfig

import pytest
import trio

from greenroom import Agent, open_runtime, tool
from greenroom.simulation import Call, ScriptedModel
from support.manual import PAGES, ROOT, blocks_of, fake_provider, write_files

ADDRESS = re.compile(r"(?:127\.0\.0\.1|localhost):\d+")
ID = re.compile(r"\b(?:approval|run|session)_[0-9a-f]{24}\b")
KEEPS_RUNNING = re.compile(r"greenroom (serve|inspect) ")


def commands_of(page):
    """Each command, with the output that the page shows for it."""
    consoles = "".join(block.text for block in blocks_of(page) if block.language == "console")
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", consoles, re.MULTILINE)


async def furnish(folder):
    """What the pages take a reader to have: the examples, and a refund that awaits approval."""

    @tool(approval="required", approval_level=2)
    async def refund(cents: int) -> None: ...

    clerk = Agent(
        ScriptedModel([Call("refund", cents=2400), "Done."]), name="clerk", tools=[refund]
    )
    async with open_runtime(store=f"sqlite:///{folder / 'desk.db'}") as runtime:
        await runtime.session(clerk, id="ticket-7").start("Refund my order.")
        await runtime.approvals.next()
    (folder / "examples").symlink_to(ROOT / "examples")


class Terminal:
    """Ids and ports differ from those on the page, so later commands get the real ones."""

    def __init__(self, folder, variables, servers):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        self._place = {"cwd": folder, "env": os.environ | variables | {"PATH": path}}
        self._servers = servers
        self._address = None
        self._ids = {}

    async def run(self, command, shown):
        command = ID.sub(lambda id: self._ids.get(id[0], id[0]), command)
        if self._address:
            command = ADDRESS.sub(self._address, command)
        done = await trio.run_process(
            ["bash", "-o", "pipefail", "-c", command],
            capture_stdout=True,
            stderr=subprocess.STDOUT,
            check=False,
            **self._place,
        )
        output = done.stdout.decode()
        assert done.returncode == ("fails" in command.partition(" # ")[2]), f"{command}\n{output}"
        self._ids.update(zip(ID.findall(shown), ID.findall(output), strict=False))

    async def leave_running(self, command):
        command = command.partition(" # ")[0].rstrip("& ")
        variables, name, arguments = command.partition("greenroom ")
        server = await self._servers.start(
            lambda task_status: trio.run_process(
                ["bash", "-c", f"{variables}exec {name}{arguments} --port 0"],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                task_status=task_status,
                **self._place,
            )
        )
        output = ""
        async for data in server.stdout:
            output += data.decode()
            if found := ADDRESS.search(output.rpartition("\n")[0]):
                self._address = found[0]
                return
        pytest.fail(f"{command}\n{output}")


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
async def test_the_commands_of_a_page_run(page, tmp_path):
    await furnish(tmp_path)
    write_files(page, tmp_path)
    async with fake_provider() as variables, trio.open_nursery() as servers:
        terminal = Terminal(tmp_path, variables, servers)
        for command, shown in commands_of(page):
            if KEEPS_RUNNING.search(command):
                await terminal.leave_running(command)
            else:
                await terminal.run(command, shown)
        servers.cancel_scope.cancel()
