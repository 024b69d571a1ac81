"""Runs the real command in a subprocess, over pipes or on a pseudo-terminal."""

import os
import signal
import socket
import subprocess
import sys
import textwrap
from contextlib import asynccontextmanager, suppress

import pytest
import trio
from attrs import frozen

from support.forking import run_program

# Makes the terminal on stdin the controlling one, so that typing Ctrl-C sends SIGINT.
ON_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.executable, sys.argv[1:])"

FORKED = """\
import multiprocessing, sys
from greenroom._cli import main

forking = multiprocessing.get_context("fork")
multiprocessing.get_context = lambda method: forking
sys.argv[1:] = {arguments!r}
main()
"""

PRELUDE = """\
import sys, threading, time, trio
from greenroom import *
from greenroom.simulation import *

@tool(approval="required")
def refund(order: int, note: str = "") -> str:
    return f"refunded {order}"

async def echo_last(request):
    return f"heard {request.messages[-1].text}"

async def refund_and_echo(request):
    if request.messages[-1].text.startswith("refund"):
        if request.messages[-1].role == "user":
            return Call("refund", order=12)
    return await echo_last(request)
"""


@frozen
class Result:
    status: int
    out: str
    err: str


class Output:
    """What a process has written to one stream."""

    def __init__(self, stream):
        self.stream = stream
        self._data = b""
        self._seen = 0

    @property
    def text(self):
        return self._data.decode(errors="replace").replace("\r\n", "\n")

    async def expect(self, text):
        """Wait for `text`, somewhere after the last text that was expected."""
        while (place := self._data.find(text.encode(), self._seen)) < 0:
            assert await self.read(), f"{text!r} never came in:\n{self.text}"
        self._seen = place + len(text.encode())

    async def read(self):
        data = b""
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            data = await self.stream.receive_some()
        self._data += data
        return data

    async def read_to_end(self):
        while await self.read():
            pass


class Command:
    """A running command. On a terminal, `out` and `err` are one."""

    def __init__(self, process, keyboard, out, err):
        self.process = process
        self.keyboard = keyboard
        self.out = out
        self.err = err

    async def type(self, text):
        with suppress(trio.BrokenResourceError):
            await self.keyboard.send_all(text.encode())

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    async def finish(self):
        async with trio.open_nursery() as nursery:
            for output in {self.out, self.err}:
                nursery.start_soon(output.read_to_end)
        return Result(await self.process.wait(), self.out.text, self.err.text)


class Shell:
    """A folder and an environment in which to run `greenroom`."""

    def __init__(self, folder, base_url):
        self.folder = folder
        self.patience = 120
        self.env = {"OPENAI_BASE_URL": base_url, "PYTHONUTF8": "1", "TERM": "xterm"}

    def write(self, name, source, *, prelude=PRELUDE):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(prelude + textwrap.dedent(source))

    async def run(self, *arguments, stdin=""):
        async with self.start(*arguments) as command:
            await command.type(stdin)
            await command.keyboard.aclose()
            return await command.finish()

    async def run_forked(self, *arguments):
        """As `run` with no input, but the command and its workers are spared their imports."""
        program = self.folder / "forked.py"
        program.write_text(FORKED.format(arguments=list(map(str, arguments))))
        with trio.fail_after(self.patience):
            status, errors = await run_program(program, self.env)
        return Result(status, program.with_suffix(".out").read_text("utf-8"), errors)

    @asynccontextmanager
    async def start(self, *arguments, stdin=subprocess.PIPE):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = await self._spawn(["-m", "greenroom", *arguments], **pipes)
        command = Command(process, process.stdin, Output(process.stdout), Output(process.stderr))
        async with self._supervising(command):
            yield command

    @asynccontextmanager
    async def on_terminal(self, *arguments):
        ours, theirs = os.openpty()
        launch = ["-c", ON_TERMINAL, sys.executable, "-m", "greenroom", *arguments]
        process = await self._spawn(launch, stdin=theirs)
        os.close(theirs)
        stream = trio.lowlevel.FdStream(ours)
        screen = Output(stream)
        async with self._supervising(Command(process, stream, screen, screen)) as command:
            yield command

    async def _spawn(self, arguments, **streams):
        return await trio.lowlevel.open_process(
            [sys.executable, *arguments], cwd=self.folder, env=self.env, **streams
        )

    @asynccontextmanager
    async def _supervising(self, command):
        try:
            with trio.move_on_after(self.patience) as patience:
                yield command
            assert not patience.cancelled_caught, f"Hung:\n{command.out.text}\n{command.err.text}"
        finally:
            command.process.kill()
            with trio.move_on_after(30, shield=True):
                await command.process.wait()
                for stream in (command.keyboard, command.out.stream, command.err.stream):
                    if stream is not None:
                        await stream.aclose()


@pytest.fixture
def shell(tmp_path):
    """Until a test says otherwise, models are at a port of ours on which nothing listens."""
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        yield Shell(tmp_path, f"http://127.0.0.1:{dead.getsockname()[1]}/v1")
