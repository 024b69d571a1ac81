"""Keep two runtimes busy in real time, through faults, cancels and restarts, and look for leaks.

    python benchmarks/soak.py [--minutes 20] [--publish]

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
from collections import Counter
from collections.abc import Sequence

import trio
from attrs import Factory, define
from harness import page, provider
from soaking import desk, gauges
from soaking.errands import ERRANDS

from greenroom import Agent, ModelError, Outcome, Run, Runtime, open_runtime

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
    errands: int = 0
    wrong_endings: Counter[str] = Factory(Counter)
    restarts: int = 0
    resumed: int = 0
    lives: Counter[str] = Factory(Counter)
    """How often each run that is still unfinished has been resumed."""

    async def keep_one_runtime(self) -> None:
        async with open_runtime(store=f"sqlite:///{self.folder}/steady.db", grace=0.1) as runtime:
            await self._keep_busy(runtime)

    async def keep_restarting(self) -> None:
        store = f"sqlite:///{self.folder}/restarted.db"
        while True:
            async with open_runtime(store=store, agents=[self.agent], grace=0.1) as runtime:
                resumed = await runtime.resume()
                self._count_lives(resumed)
                with trio.move_on_after(SECONDS_BETWEEN_RESTARTS):
                    await self._keep_busy(runtime, resumed)
                for script in ("add add add", "clerk=time_out,add", "refund", "hang"):
                    await runtime.session(self.agent).start(script, timeout=5)
                await trio.sleep(random.uniform(0, 0.2))
            self.restarts += 1

    def _count_lives(self, resumed: Sequence[Run]) -> None:
        self.lives = Counter({run.id: self.lives[run.id] + 1 for run in resumed})
        self.resumed += sum(lives == 1 for lives in self.lives.values())
        if max(self.lives.values(), default=0) * SECONDS_BETWEEN_RESTARTS > SECONDS_FOR_AN_ERRAND:
            raise trio.TooSlowError(f"A resumed run never ends: {self.lives.most_common(1)}")

    async def _keep_busy(self, runtime: Runtime, resumed: Sequence[Run] = ()) -> None:
        async with trio.open_nursery() as nursery:
            for run in resumed:
                nursery.start_soon(self._see_out, run)
            for _ in range(CALLERS):
                nursery.start_soon(self._run_errands, runtime)

    async def _run_errands(self, runtime: Runtime) -> None:
        while True:
            errand, expected = random.choice(list(ERRANDS.items()))
            tenant = runtime.for_tenant(f"tenant-{self.errands}")
            with trio.fail_after(SECONDS_FOR_AN_ERRAND):
                outcome = await errand(tenant, tenant.session(self.agent))
            self.errands += 1
            if outcome is not None:
                self._judge(errand.__name__, outcome, [expected])
            await trio.sleep(SECONDS_BETWEEN_ERRANDS)

    async def _see_out(self, run: Run) -> None:
        self._judge("a resumed run", await run.wait(), ["completed", "user_abort"])

    def _judge(self, what: str, outcome: Outcome, expected: Sequence[str]) -> None:
        if outcome.termination not in expected and not outlasted_retries(outcome.error):
            self.wrong_endings[f"{what}: {outcome.termination}"] += 1


def outlasted_retries(error: Exception | None) -> bool:
    """Whether the provider failed every attempt, as it will now and then."""
    return isinstance(error, ModelError) and error.transient


async def watch(soak: Soak, seconds: float) -> list[gauges.Sample]:
    samples = []
    async with trio.open_nursery() as nursery:
        nursery.start_soon(soak.keep_one_runtime)
        nursery.start_soon(soak.keep_restarting)
        for number in range(1, SAMPLES + 1):
            await trio.sleep(seconds / SAMPLES)
            samples.append(gauges.take_sample())
            print(f"[{number}/{SAMPLES}] {soak.errands} {samples[-1]}", file=sys.stderr)
        nursery.cancel_scope.cancel()
    return samples


def report(soak: Soak, early: gauges.Sample, late: gauges.Sample) -> tuple[str, bool]:
    """The result as Markdown, and whether the soak passed."""
    rows = [
        [title, *(f"{figure:,.0f}" for figure in figures)]
        for title, *figures in zip(gauges.TITLES, early, late, gauges.ALLOWED_RISE, strict=True)
    ]
    headings = ["", "Second quarter", "Last quarter", "Allowed rise"]
    faults = [f"{name} rose." for name in gauges.rising(early, late)]
    faults += [f"{times} wrong endings of {what}." for what, times in soak.wrong_endings.items()]
    summary = (
        f"{soak.errands:,} errands and {soak.restarts} restarts, after which {soak.resumed} runs "
        f"were resumed. {' '.join(faults) or 'All is flat.'}"
    )
    return f"{page.table(headings, ['---', *['--:'] * 3], *rows)}\n\n{summary}", not faults


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=20, help="how long (default: 20)")
    parser.add_argument("--publish", action="store_true", help="write the table into docs/")
    arguments = parser.parse_args()
    if not (minutes := arguments.minutes) > 0:
        parser.error(f"--minutes {minutes:g}: give a number above 0.")
    with provider.running(fault_rate=FAULT_RATE) as url, tempfile.TemporaryDirectory() as folder:
        soak = Soak(desk.build(url), folder)
        samples = trio.run(watch, soak, 60 * minutes)
    markdown, passed = report(soak, *gauges.early_and_late(samples))
    print(markdown)
    if arguments.publish:
        page.publish("soak.py", markdown)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
