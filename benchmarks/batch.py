"""Kill a batch halfway, run it again, and count what was paid for.

    python benchmarks/batch.py [rows]

Each pass is a process of its own, on one SQLite file with full sync. The model is scripted, and
writes the number of each row that it is asked about to a file: that file is the provider's bill.
The budget covers three quarters of the rows, so the second pass waits until this process raises it.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import trio
from stored.dormant import peak_memory_mib
from stored.figures import judge

from greenroom import Agent, Prices, open_runtime
from greenroom.effects._models.model import Model
from greenroom.kernel import Reply

CONCURRENCY = 64
PRICES = Prices(input=1, output=5)
PRICE_OF_A_ROW = PRICES.cost(input_tokens=200, output_tokens=20)


class Provider(Model):
    """Unlike the test models it keeps no requests, which would pass for a leak."""

    def __init__(self, bill):
        super().__init__(
            "scripted", endpoint=None, max_concurrency=None, timeout=None, retries=0, prices=PRICES
        )
        self._bill = bill

    async def reply(self, request, show, connections):
        row = request.messages[-1].text.split()[-1]
        os.write(self._bill, f"{row}\n".encode())
        await trio.sleep(0.005)
        return Reply(text=f"Label {row}", input_tokens=200, output_tokens=20)


async def make_a_pass(folder, rows, number):
    """Prints a line for each result, with the memory so far for every hundredth."""
    bill = os.open(folder / f"bill-{number}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    agent = Agent(Provider(bill), name="labeller")
    prompts = (f"Label the review number {row}" for row in range(rows))
    async with (
        open_runtime(store=f"sqlite:///{folder}/batch.db") as runtime,
        runtime.map(agent, prompts, name="labels", concurrency=CONCURRENCY, budget="cap") as batch,
    ):
        async for result in batch:
            assert result.outcome.output == f"Label {result.index}"
            memory = peak_memory_mib() if batch.progress.done % 100 == 0 else None
            print(json.dumps([result.index, result.skipped, memory]), flush=True)


class Pass:
    """What one process reported, and was billed for."""

    def __init__(self, folder, rows, number):
        self.finished, self.skipped, self.memory = set(), set(), []
        self.seconds = 0.0
        self._bill = folder / f"bill-{number}"
        self._command = [sys.executable, __file__, str(rows), "--worker", folder, str(number)]

    @property
    def billed(self):
        return Counter(map(int, self._bill.read_text().split()))

    async def run(self, kill_after=None):
        began, unfinished_line = time.perf_counter(), b""
        process = await trio.lowlevel.open_process(self._command, stdout=subprocess.PIPE)
        try:
            async for data in process.stdout:
                *lines, unfinished_line = (unfinished_line + data).split(b"\n")
                for line in lines:
                    self._note(*json.loads(line))
                if kill_after is not None and len(self.finished) >= kill_after:
                    process.kill()
            if await process.wait() != (0 if kill_after is None else -9):
                raise SystemExit(f"A pass ended with status {process.returncode}.")
        finally:
            process.kill()
        self.seconds = time.perf_counter() - began

    def _note(self, row, skipped, memory):
        self.finished.add(row)
        if skipped:
            self.skipped.add(row)
        if memory is not None:
            self.memory.append(memory)


async def raise_when_empty(budget, rows, verdicts):
    await budget.wait_empty()
    await trio.sleep(0.5)  # For the calls in flight.
    status = await budget.status()
    began = time.perf_counter()
    await budget.raise_by(cost=rows * PRICE_OF_A_ROW)
    while (await budget.status()).spent_cost == status.spent_cost:
        await trio.sleep(0.005)
    print(
        f"At the cap of {status.cost:.4f}, {status.spent_cost:.4f} was spent and "
        f"{len(status.waiting)} runs waited. The first charge came "
        f"{time.perf_counter() - began:.2f} s after the raise."
    )
    overshoot = (status.spent_cost - status.cost) / PRICE_OF_A_ROW
    verdicts.append(judge("calls past the cap", overshoot, at_most=CONCURRENCY))


async def measure(folder, rows):
    first, second, verdicts = Pass(folder, rows, 1), Pass(folder, rows, 2), []
    async with open_runtime(store=f"sqlite:///{folder}/batch.db") as runtime:
        budget = runtime.budget("cap")
        await budget.set(cost=0.75 * rows * PRICE_OF_A_ROW)
        await first.run(kill_after=rows // 2)
        print(f"Killed after {len(first.finished):,} rows and {first.seconds:.1f} s.")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(raise_when_empty, budget, rows, verdicts)
            await second.run()
        charged = round((await budget.status()).spent_cost / PRICE_OF_A_ROW, 6)

    bill, finished = first.billed + second.billed, first.finished | second.skipped
    twice = {row for row, calls in bill.items() if calls > 1}
    early, late = second.memory[len(second.memory) * 6 // 10], second.memory[-1]
    at_a_tenth = first.memory[min(rows // 1000, len(first.memory) - 1)]
    print(
        f"The second pass skipped {len(second.skipped):,} rows and ran "
        f"{len(second.finished - second.skipped):,} in {second.seconds:.1f} s.\n"
        f"The provider billed {bill.total():,} calls, and the budget counts {charged:,.0f}.\n"
        f"Peak memory in MiB: {at_a_tenth:.1f} at a tenth of the rows and {first.memory[-1]:.1f} "
        f"at the kill; then {early:.1f} at six tenths and {late:.1f} at the end."
    )
    verdicts += [
        judge("rows without a result", rows - len(second.finished), at_most=0),
        judge("finished rows paid twice", len(twice & finished), at_most=0),
        judge("rows in flight at the kill paid twice", len(twice), at_most=CONCURRENCY),
        judge("rows not charged exactly once", abs(charged - rows), at_most=0),
        judge("growth of memory", max(first.memory[-1], late) / at_a_tenth, at_most=1.2),
    ]
    return all(verdicts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="?", type=int, default=50_000)
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rows < 600:
        parser.error("give at least 600 rows, so that the kill comes before the cap")
    if arguments.worker:
        folder, number = arguments.worker
        return trio.run(make_a_pass, Path(folder), arguments.rows, number)
    with tempfile.TemporaryDirectory(prefix="greenroom-batch-") as folder:
        return 0 if trio.run(measure, Path(folder), arguments.rows) else 1


if __name__ == "__main__":
    sys.exit(main())
