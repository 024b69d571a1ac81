"""Starts workers, passes the customers' commands to them, and ends them."""

import json
import math
import signal
import sys
from collections import Counter
from contextlib import asynccontextmanager
from random import Random
from subprocess import PIPE

import trio
from crashes import worker as program
from crashes.customers import Customers

PATIENCE_SECONDS = 120
"""Only a hang lasts this long."""

VERDICTS = ("approve",) * 7 + ("deny",) * 2 + ("cancel",)


class Worker:
    """A process. `heard` counts its reports by kind."""

    def __init__(self, process):
        self.process = process
        self.heard = Counter()
        self.log = []
        self.commands = []
        self.takes_commands = True
        self.has_exited = False
        self.expected_status = None


class Fleet:
    """Nothing is heard or sent except during `until`, so a scenario acts at the report it chose."""

    def __init__(self, nursery, store, file, customers, random, lease):
        self.store = store
        self.file = file
        self.customers = customers
        self.random = random
        self.workers = []
        self.kills = 0
        self._nursery = nursery
        self._lease = lease
        # The workers must never wait for their reports to be read.
        self._post, self._reports = trio.open_memory_channel(math.inf)

    async def start(self, *, linger=0.005):
        """Its tools `linger` for so many seconds, so that a kill can fall before their results."""
        arguments = self.store, self.file, self._lease, self.customers.cursor, linger
        command = [sys.executable, program.__file__, *map(str, arguments)]
        worker = Worker(await trio.lowlevel.open_process(command, stdin=PIPE, stdout=PIPE))
        self.workers.append(worker)
        self._nursery.start_soon(self._listen, worker)
        return worker

    async def until(self, condition):
        with trio.fail_after(PATIENCE_SECONDS):
            while not condition():
                await self._send_commands()
                self._hear(*await self._reports.receive())

    async def progress(self, worker, count, kind=None):
        """Let a worker make so many more reports, of one kind or of any."""
        made = worker.heard.total if kind is None else lambda: worker.heard[kind]
        goal = made() + count
        await self.until(lambda: made() >= goal)

    async def kill(self, worker):
        worker.process.kill()
        self.kills += 1
        await self._see_off(worker, -signal.SIGKILL)

    async def retire(self, worker):
        """Have it leave its runtime, as a deploy does."""
        await worker.process.stdin.aclose()
        await self._see_off(worker, 0)

    def pass_over(self, worker):
        """Give others what it has not acknowledged."""
        worker.takes_commands = False
        self.customers.send_again(worker.commands)

    async def serve_everyone(self):
        self.customers.are_ordering = False
        await self.until(lambda: self.customers.are_served)

    async def _see_off(self, worker, status):
        worker.takes_commands, worker.expected_status = False, status
        await self.until(lambda: worker.has_exited)
        self.pass_over(worker)

    async def _listen(self, worker):
        try:
            async for report in program.json_lines(worker.process.stdout):
                self._post.send_nowait((worker, report))
            self._post.send_nowait(
                (worker, {"kind": "exit", "status": await worker.process.wait()})
            )
        finally:
            worker.process.kill()
            with trio.move_on_after(PATIENCE_SECONDS, shield=True):
                await worker.process.wait()
                await worker.process.stdin.aclose()
                await worker.process.stdout.aclose()

    def _hear(self, worker, report):
        worker.heard[report["kind"]] += 1
        if report["kind"] == "exit":
            assert report["status"] == worker.expected_status, worker.log
            worker.has_exited = True
        elif report["kind"] == "logged":
            assert not report["is_crash"], report["text"]
            worker.log.append(report["text"])
        self.customers.hear(report)

    async def _send_commands(self):
        unsent = self.customers.unsent
        while unsent and (ready := self._ready_workers()):
            worker, key = self.random.choice(ready), next(iter(unsent))
            worker.commands.append(key)
            await worker.process.stdin.send_all(json.dumps(unsent.pop(key)).encode() + b"\n")

    def _ready_workers(self):
        return [each for each in self.workers if each.takes_commands and each.heard["resumed"]]


@asynccontextmanager
async def open_fleet(store, folder, *, seed=0, trees=100, lease=20, verdicts=VERDICTS):
    """No worker outlives the block."""
    random, file = Random(seed), folder / "effects.jsonl"
    file.touch()
    customers = Customers(Random(seed), trees=trees, verdicts=verdicts)
    async with trio.open_nursery() as nursery:
        yield Fleet(nursery, store, file, customers, random, lease)
        nursery.cancel_scope.cancel()
