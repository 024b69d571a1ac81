"""A seeded scheduler on virtual time, which can freeze tasks."""

import asyncio
import gc
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol
from zlib import crc32

import trio
from attrs import define
from trio.lowlevel import Task

from greenroom.simulation._asyncio.loop import LOOP
from greenroom.simulation._asyncio.origins import AnyTask, Origin
from greenroom.simulation._trio_internals import (
    IDLE_PASSES_TO_BE_SURE,
    Abandoned,
    MockClock,
    run_arranged,
)

_TRIOS_OWN_TASKS = ("<init>", "<TrioToken.run_sync_soon task>")
# Addresses, module names and the ids of a runtime opened inside a tool differ between runs.
_ADDRESS_OR_ID = re.compile(r" object at 0x[0-9a-f]+>$| at 0x[0-9a-f]+|(?<=session)_[0-9a-f]{24}")
_MODULE = re.compile(r"^[\w.<>]+\.(?=[\w<>]+$)")
_UNNAMED = re.compile(r"Task-\d+")
# Thirty days beside a heartbeat of one second would be millions of steps.
_JUMPS_PER_DELAY = 1000


@define(eq=False)
class TaskInfo:
    """A live task. Its `label` is its name and how many of that name came before it."""

    label: str
    key: int
    steps: int = 0
    frozen: bool = False
    detour: str = ""
    origin: Origin = Origin()
    """Of an asyncio task, or of a trio task that makes a call for one."""

    @property
    def site(self) -> str:
        """Names the await at which the task stands."""
        return f"{self.label}:{self.steps}{self.detour}"


class Listener(Protocol):
    """Is told of each step, and of each moment at which no task can run."""

    def after_step(self, task: TaskInfo) -> None:
        """A task has run up to its next await, or to its end."""

    def time_passed(self) -> None:
        """The clock has jumped to the next deadline, which has not yet taken effect."""

    def stuck(self) -> None:
        """No task can run and no deadline is pending. Raise `Abandoned` to give up."""


class Scheduler(trio.abc.Instrument):
    """Orders tasks by a hash of seed, label and step count.

    With a shared random stream, one more task would reshuffle all others and defeat shrinking.
    """

    def __init__(self, seed: int) -> None:
        self.now = 0.0
        self.clock = MockClock(autojump_threshold=0)
        self.tasks: dict[Task, TaskInfo] = {}
        self.asyncio_tasks: dict[asyncio.Task[Any], TaskInfo] = {}
        """Those that have begun. One trio task takes the steps of all, in asyncio's order."""
        self.step = 1
        """The number of the step that is running, or has just run."""
        self.fingerprint = 0
        self._seed = seed
        self._names: Counter[str] = Counter()
        self._batch: list[Task] = []
        self._held: list[Task] = []
        self._any_frozen = False
        self._thawing = False
        self._exited: TaskInfo | None = None
        self._stepped_for: TaskInfo | None = None
        self._idle_passes = 0
        self._detour_sites: set[str] = set()
        self._jumps = 0
        self._delays: dict[trio.CancelScope, int] = {}
        """The injected delays, oldest first, each with the jump of the clock that ends it."""
        self._listener: Listener
        self._error: BaseException | None = None

    def run(self, main: Callable[[], Awaitable[None]], listener: Listener) -> None:
        """Run `main` under this scheduler, to its end or until the listener gives up."""
        self._listener = listener

        async def scenario() -> None:  # It gives the main task its name.
            await main()

        # No seed controls when the collector runs finalizers, and it is faster once, afterwards.
        collecting = gc.isenabled()
        gc.disable()
        try:
            run_arranged(scenario, self._arrange, self.clock, self)
        finally:
            if collecting:
                gc.enable()
        if self._error is not None and not isinstance(self._error, Abandoned):
            raise self._error

    async def sleep_uncounted(self, seconds: float, why: str) -> None:
        """Sleep without renumbering the task's later awaits, which other faults may name."""
        info = self.tasks[trio.lowlevel.current_task()]
        info.steps -= 1
        # Two delays in a row need a site each, or a replay would strike in the wrong one.
        info.detour = f"+{why}"
        while info.site in self._detour_sites:
            info.detour += f"+{why}"
        self._detour_sites.add(info.site)
        with trio.move_on_after(seconds) as delay:
            self._delays[delay] = self._jumps + _JUMPS_PER_DELAY
            try:
                await trio.sleep_forever()
            finally:
                self._delays.pop(delay, None)
                info.detour = ""

    def freeze(self, tasks: Iterable[Task]) -> None:
        """Never run these again, as if their process had died: not even their `finally` blocks."""
        for task in tasks:
            self.tasks[task].frozen = True
        self._any_frozen = True
        self._hold_frozen(self._batch)

    def thaw(self) -> None:
        """Let the frozen tasks go on, so that they can be cancelled and collected."""
        for info in self.tasks.values():
            info.frozen = False
        self._thawing = True

    def all_tasks(self) -> list[AnyTask]:
        """The live tasks of both libraries."""
        return [*self.tasks, *self.asyncio_tasks]

    def info_of(self, task: AnyTask) -> TaskInfo | None:
        """What is known of a live task of either library."""
        return self.tasks.get(task) if isinstance(task, Task) else self.asyncio_tasks.get(task)

    def is_frozen(self, task: AnyTask) -> bool:
        """Whether a crash has stopped a task of either library."""
        info = self.info_of(task)
        return info is not None and (info.frozen or info.origin.is_frozen)

    def asyncio_task_stepped(self, task: asyncio.Task[Any], origin: Origin) -> None:
        """Count the step that is running as this task's, so that a fault there is named for it."""
        if (info := self.asyncio_tasks.get(task)) is None:
            name = task.get_name()
            if _UNNAMED.fullmatch(name):
                name = getattr(task.get_coro(), "__name__", "task")
            info = self.asyncio_tasks[task] = self._new_info(name)
            info.origin = origin
        info.steps += 1
        self._stepped_for = info
        if task.done():
            del self.asyncio_tasks[task]

    def task_spawned(self, task: Task) -> None:
        """Label a task, unless it is trio's own."""
        if task.name not in _TRIOS_OWN_TASKS:
            info = self.tasks[task] = self._new_info(task.name)
            if not trio.lowlevel.in_trio_task():
                info.origin = Origin(asyncio.current_task(LOOP))
            # A caller that was inside a runtime as it died can still start a task there.
            parent = task.parent_nursery and self.tasks.get(task.parent_nursery.parent_task)
            info.frozen = bool(parent and parent.frozen)

    def task_exited(self, task: Task) -> None:
        """Forget a task, whose last step is yet to be reported."""
        self._exited = self.tasks.pop(task, None)

    def after_task_step(self, task: Task) -> None:
        """Tell the listener. trio would swallow its exception, so that is kept for later."""
        info = self.tasks.get(task) or self._exited
        self._exited = None
        if info is not None:
            info.steps += 1
            self.fingerprint = hash((self.fingerprint, info.key))
            info, self._stepped_for = self._stepped_for or info, None
            try:
                self._listener.after_step(info)
            except BaseException as error:
                self._error = self._error or error
            self.step += 1

    def _new_info(self, name: str) -> TaskInfo:
        name = _MODULE.sub("", _ADDRESS_OR_ID.sub("", name))
        self._names[name] += 1
        label = f"{name}#{self._names[name]}"
        # Of integers alone, since the hash of a str differs between processes.
        return TaskInfo(label, hash((self._seed, crc32(label.encode(errors="replace")))))

    def _arrange(self, batch: list[Task]) -> None:
        if self._error is not None:
            raise Abandoned
        if self._thawing:
            batch += self._held
            self._held, self._thawing = [], False
        if self._any_frozen:
            self._hold_frozen(batch)
        self._batch = batch
        if len(batch) > 1:
            batch.sort(key=self._turn)
        if batch:
            self._idle_passes = 0
        else:
            self._idle()

    def _idle(self) -> None:
        """The clock moves only when no task can run."""
        before, self.now = self.now, self.clock.current_time()
        self._idle_passes = 0 if self.now != before else self._idle_passes + 1
        if self.now != before:
            self._end_overlong_delays()
            self._listener.time_passed()
        elif self._idle_passes >= IDLE_PASSES_TO_BE_SURE:
            self._idle_passes = 0
            self._listener.stuck()

    def _end_overlong_delays(self) -> None:
        self._jumps += 1
        while self._delays and self._delays[oldest := next(iter(self._delays))] < self._jumps:
            del self._delays[oldest]
            oldest.cancel()

    def _turn(self, task: Task) -> int:
        info = self.tasks.get(task)
        # Through a second hash, because one alone keeps the order of two keys from step to step.
        return 0 if info is None else hash((hash((info.steps, info.key)) >> 17, info.key))

    def _hold_frozen(self, batch: list[Task]) -> None:
        frozen = [task for task in batch if (info := self.tasks.get(task)) and info.frozen]
        if frozen:
            self._held += frozen
            batch[:] = [task for task in batch if task not in frozen]
