"""One run of a scenario, from the first step to the verdict."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import trio
from attrs import frozen

from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._groups import first_leaf
from greenroom.effects._stores.errors import ApprovalClosed
from greenroom.simulation._asyncio.driver import Driver
from greenroom.simulation._asyncio.playing import play
from greenroom.simulation._checks.check import (
    CANNOT_SIMULATE,
    NOT_DETERMINISTIC,
    Broken,
    Check,
    Violation,
)
from greenroom.simulation._checks.g7_isolation import check_nothing_held_up
from greenroom.simulation._checks.g8_progress import waits
from greenroom.simulation._engine import invariants
from greenroom.simulation._engine.leftovers import expect_nothing_left, left_by_tools
from greenroom.simulation._engine.logs import CrashDetector, diverting_the_log
from greenroom.simulation._engine.process import Process
from greenroom.simulation._engine.scheduler import Scheduler, TaskInfo
from greenroom.simulation._engine.setup import Setup
from greenroom.simulation._engine.stacks import (
    standings,
    waits_for_a_thread,
    waits_on_the_real_world,
)
from greenroom.simulation._engine.stranding import no_request_is_coming
from greenroom.simulation._engine.world import World
from greenroom.simulation._faults.plans import Plan
from greenroom.simulation._nesting import outside_any_loop
from greenroom.simulation._trace import Trace, TracedRun
from greenroom.simulation._trio_internals import Abandoned, drop_shields

_STEPS_TO_WIND_UP = 100_000
_TIMES_TO_DROP_SHIELDS = 100
_AFTER_A_CRASH = (
    "A crash runs no `finally`, so what a frozen task holds stays held. If that would die with the "
    "process, build it with deps=, or leave crashes out with Faults.typical(crash=0)."
)


@frozen
class Verdict:
    """A run's trace, what broke if anything did, and where tasks stood at each fault."""

    trace: Trace[Any]
    violation: Violation | None
    standings: Mapping[int, list[str]]


def run_once(setup: Setup, seed: int, plan: Plan, *, explain: bool = False) -> Verdict:
    """Simulate one seed. Raises `SimulationError` if the scenario cannot be simulated."""
    return outside_any_loop(lambda: _Simulation(setup, seed, plan, explain).run())


class _Simulation:
    def __init__(self, setup: Setup, seed: int, plan: Plan, explain: bool) -> None:
        self._setup = setup
        self._seed = seed
        self._plan = plan
        self._scheduler = Scheduler(seed)
        self._world = World(self._scheduler, plan, explain=explain)
        self._driver = Driver(
            seed, self._scheduler.clock, self._world.give_up, self._scheduler.asyncio_task_stepped
        )
        self._process: Process | None = None
        self._scenario_scope = trio.CancelScope()
        self._each_step: list[Callable[[], object]] = []
        self._max_steps = setup.max_steps
        self._result: object = None
        self._cut_short = False
        self._shields_dropped = 0
        self._main_task: trio.lowlevel.Task
        self._trace: Trace[Any] | None = None

    def run(self) -> Verdict:
        try:
            with self._driver.owning_the_loop(), diverting_the_log(CrashDetector(self._world)):
                self._scheduler.run(self._main, self)
        except BaseExceptionGroup as group:
            error = first_leaf(group)
            raise error from error.__cause__
        trace, violation = self._conclude(), self._world.violation
        if violation and violation.name == CANNOT_SIMULATE and violation.cause:
            raise violation.cause
        return Verdict(trace, violation, self._world.standings)

    async def _main(self) -> None:
        invariants.each_step.set(self._each_step)
        self._main_task = trio.lowlevel.current_task()
        async with self._driver.serving(), trio.open_nursery() as nursery:
            process = Process(self._setup, self._seed, self._world, self._scheduler, nursery)
            self._process = process
            try:
                await process.core.ready.wait()
                with self._scenario_scope:
                    await self._play(Runtime(process.link))
                if not self._world.violation:
                    await self._close_and_judge(process)
            finally:
                self._stop()

    async def _play(self, runtime: Runtime) -> None:
        try:
            scenario = partial(self._begin, runtime)
            self._result = await play(scenario, self._setup.libraries, self._world.give_up)
        except* (trio.Cancelled, KeyboardInterrupt, GeneratorExit):
            raise
        except* BaseException as errors:
            violation = invariants.violation_from(errors, "The scenario")
            if isinstance(violation.cause, ApprovalClosed) and self._plan.fired:
                self._cut_short = True
            else:
                left = standings(self._scheduler, left_by_tools(self._driver))
                lines = [violation.message, *(f"A tool has left {line}" for line in left)]
                self._world.broke(violation.name, "\n".join(lines), violation.cause)

    def _begin(self, runtime: Runtime) -> Awaitable[object]:
        playing = self._setup.scenario(runtime)
        if not inspect.isawaitable(playing):
            raise TypeError("A scenario is an async function: `async def scenario(runtime)`.")
        return playing

    async def _close_and_judge(self, process: Process) -> None:
        world = self._world
        await process.close()
        await trio.lowlevel.checkpoint()
        await expect_nothing_left(world, self._scheduler, self._driver)
        sessions = dict.fromkeys(run.request.session for run in world.facts.runs.values())
        histories = {str(session): await process.store.history(session) for session in sessions}
        world.judge(Check.closed, histories)
        for invariant in self._setup.invariants if not self._cut_short else ():
            if violation := invariants.violation_of(invariant, self._build_trace()):
                world.broke(violation.name, violation.message, violation.cause)

    def _conclude(self) -> Trace[Any]:
        """Fix the trace. What follows is only the clearing away of tasks."""
        if self._trace is None:
            self._trace = self._build_trace()
            self._world.over = True
            self._max_steps = self._scheduler.step + _STEPS_TO_WIND_UP
        return self._trace

    def _build_trace(self) -> Trace[Any]:
        requests = (run.request for run in self._world.facts.runs.values())
        runs = (
            TracedRun(id=r.id, session=str(r.session), agent=r.path[-1], parent_id=r.parent_id)
            for r in requests
        )
        return Trace(
            seed=self._seed,
            events=tuple(self._world.events),
            runs=tuple(runs),
            faults=tuple(self._plan.fired),
            result=self._result,
            steps=self._scheduler.step,
            seconds=self._scheduler.now,
            cut_short=self._cut_short,
            schedule=self._scheduler.fingerprint,
        )

    def after_step(self, task: TaskInfo) -> None:
        world, steps = self._world, self._scheduler.step
        if steps > self._max_steps:
            headline = f"The scenario has not come to rest after {self._max_steps:,} steps."
            self._halt("G8", f"{headline} If it is only long, raise max_steps=.")
        if world.over or self._process is None:
            return
        world.explain_cancels()
        for check in self._each_step:
            if violation := invariants.violation_of(check):
                world.broke(violation.name, violation.message, violation.cause)
        if world.violation:
            self._stop()
            return
        for kind in self._plan.kinds_after(steps, of_tool=task.label.startswith("tool ")):
            self._process.inject(kind, task.site)

    def time_passed(self) -> None:
        world = self._world
        if world.over or self._process is None:
            return
        self._driver.check_for_threads()
        if waits_on_the_real_world():
            self._halt_for_the_real_world()
        elif self._process.link.request_waiters.polling:
            self._cut_short_if_stranded()
        if world.over or world.excuses["all"]:
            return
        world.facts.now_ms = round(world.now() * 1000)
        try:
            check_nothing_held_up(
                world.facts,
                models_queue=world.excuses["models"] > 0,
                tools_queue=world.excuses["tools"] > 0,
            )
        except Broken as broken:
            world.broke("G7", str(broken))

    def stuck(self) -> None:
        scheduler, tasks = self._scheduler, self._scheduler.tasks
        self._driver.check_for_threads()
        if waits_on_the_real_world() or any(map(waits_for_a_thread, tasks)):
            if not self._world.over:
                self._halt_for_the_real_world()
        elif self._world.over and self._shields_dropped < _TIMES_TO_DROP_SHIELDS:
            # Left to the garbage collector, the tasks would raise in some later test.
            self._shields_dropped += 1
            for task in list(tasks):
                drop_shields(task)
        elif not self._cut_short_if_stranded():
            frozen = filter(scheduler.is_frozen, scheduler.all_tasks())
            advice = [_AFTER_A_CRASH] if standings(scheduler, frozen) else []
            self._halt("G8", "Deadlock: no task can run, and no timer is set.", *advice)

    def _cut_short_if_stranded(self) -> bool:
        """End a scenario that waits for an approval request which a fault has taken away."""
        if self._cut_short or not self._plan.fired or self._process is None:
            return False
        waiters = self._process.link.request_waiters
        if waiters.hold_up(self._main_task) and no_request_is_coming(self._world.facts):
            self._cut_short = True
            self._scenario_scope.cancel()
        return self._cut_short

    def _halt_for_the_real_world(self) -> None:
        self._halt(
            NOT_DETERMINISTIC,
            "The scenario is not deterministic: it waits for real I/O or a real thread. "
            "Swap that code for a fake, as with tools={...}.",
        )

    def _halt(self, name: str, headline: str, *advice: str) -> None:
        if self._world.over:
            raise Abandoned
        lines = [*standings(self._scheduler), *waits(self._world.facts), *advice]
        self._world.broke(name, "\n  ".join([headline, *lines]))
        self._stop()

    def _stop(self) -> None:
        self._conclude()
        self._scenario_scope.cancel()
        assert self._process is not None
        self._process.bury()
        self._driver.wind_up()
