"""Keep two runtimes busy in real time, through faults, cancels and restarts, and look for leaks.

    python benchmarks/soak.py [--minutes 20]

Both are on SQLite, in this process, and ask a scripted provider over loopback HTTP that fails one
request in 20. One runtime lives for the whole soak, so that no restart hides a leak. The other is
closed in the middle of its work every 15 seconds, and a new one resumes its runs.

The exit status is 1 if memory, tasks, threads or file descriptors rise, or if a run ends wrongly
or never. It needs Linux.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter

import trio
from attrs import Factory, define
from harness import provider
from soaking import desk, gauges
from soaking.errands import ERRANDS

from greenroom import Agent, ModelError, Runtime, open_runtime

FAULT_RATE = 0.05
CALLERS = 6
"""Of each runtime."""
SECONDS_BETWEEN_ERRANDS = 0.4
SECONDS_BETWEEN_RESTARTS = 15
SECONDS_FOR_AN_ERRAND = 60
SAMPLES = 80


@define
class Soak:
    agent: Agent
    folder: str
    errands: Counter[str] = Factory(Counter)
    wrong_endings: Counter[str] = Factory(Counter)
    restarts: int = 0

    async def keep_one_runtime(self) -> None:
        async with open_runtime(store=f"sqlite:///{self.folder}/steady.db", grace=0.1) as runtime:
            await self._keep_busy(runtime)

    async def keep_restarting(self) -> None:
        store = f"sqlite:///{self.folder}/restarted.db"
        while True:
            async with open_runtime(store=store, agents=[self.agent], grace=0.1) as runtime:
                resumed = await runtime.resume()
                self.errands["resumed after a restart"] += len(resumed)
                with trio.move_on_after(SECONDS_BETWEEN_RESTARTS):
                    await self._keep_busy(runtime)
                for script in ("add add add", "clerk=time_out,add", "refund", "hang"):
                    await runtime.session(self.agent).start(script, timeout=5)
                await trio.sleep(random.uniform(0, 0.2))
            self.restarts += 1

    async def _keep_busy(self, runtime: Runtime) -> None:
        async with trio.open_nursery() as nursery:
            for _ in range(CALLERS):
                nursery.start_soon(self._run_errands, runtime)

    async def _run_errands(self, runtime: Runtime) -> None:
        while True:
            errand, expected = random.choice(list(ERRANDS.items()))
            tenant = runtime.for_tenant(f"tenant-{self.errands.total()}")
            with trio.fail_after(SECONDS_FOR_AN_ERRAND):
                outcome = await errand(tenant, tenant.session(self.agent))
            self.errands[errand.__name__] += 1
            if outcome and outcome.termination != expected:
                if isinstance(outcome.error, ModelError):
                    self.errands["ended by the provider's faults"] += 1
                else:
                    self.wrong_endings[f"{errand.__name__}: {outcome.termination}"] += 1
            await trio.sleep(SECONDS_BETWEEN_ERRANDS)


async def watch(soak: Soak, seconds: float) -> list[gauges.Sample]:
    samples = []
    async with trio.open_nursery() as nursery:
        nursery.start_soon(soak.keep_one_runtime)
        nursery.start_soon(soak.keep_restarting)
        for number in range(1, SAMPLES + 1):
            await trio.sleep(seconds / SAMPLES)
            samples.append(gauges.take_sample())
            print(f"[{number}/{SAMPLES}] {soak.errands.total()} {samples[-1]}", file=sys.stderr)
        nursery.cancel_scope.cancel()
    return samples


def report(soak: Soak, samples: list[gauges.Sample]) -> bool:
    """Print the result, and say whether the soak passed."""
    print(f"{soak.restarts} restarts, and {time.process_time():.0f} s of CPU.")
    for name, times in sorted(soak.errands.items()):
        print(f"{times:8,} {name}")
    early, late = gauges.early_and_late(samples)
    print(f"\n{'':14}{'second quarter':>16}{'last quarter':>16}{'allowed rise':>16}")
    for name, *figures in zip(early._fields, early, late, gauges.ALLOWED_RISE, strict=True):
        print(f"{name:14}", *(f"{figure:15,.0f}" for figure in figures))
    faults = [f"{name} rose." for name in gauges.rising(early, late)]
    faults += [f"{times} wrong endings of {what}." for what, times in soak.wrong_endings.items()]
    print("", *faults or ["All flat."], sep="\n")
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=20, help="how long (default: 20)")
    minutes = parser.parse_args().minutes
    if not minutes > 0:
        parser.error(f"--minutes {minutes:g}: give a number above 0.")
    with provider.running(fault_rate=FAULT_RATE) as url, tempfile.TemporaryDirectory() as folder:
        soak = Soak(desk.build(url), folder)
        samples = trio.run(watch, soak, 60 * minutes)
    return 0 if report(soak, samples) else 1


if __name__ == "__main__":
    sys.exit(main())
