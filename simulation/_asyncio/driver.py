"""Steps the virtual loop from a trio task, so that each callback is a step of the simulation."""

import asyncio
import math
import sys
import threading
import traceback
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context
from random import Random
from typing import Any, NoReturn

import trio

from greenroom.effects._bridge.guest import being_the_guest
from greenroom.simulation._asyncio.agenda import Agenda, Callback
from greenroom.simulation._asyncio.guest import ResidentGuest
from greenroom.simulation._asyncio.loop import LOOP, running_loop_as
from greenroom.simulation._asyncio.origins import Origin, current_life
from greenroom.simulation._asyncio.threads import ThreadWatch
from greenroom.simulation._asyncio.unwinding import unwind
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._places import users_place
from greenroom.simulation._trio_internals import between_tasks

_TIMES_TO_CANCEL = 20
_STEPS_TO_OBEY_A_CANCEL = 200
_USE_A_FAKE = "Swap that code for a fake, as with tools={...} or deps=."

_one_at_a_time = threading.RLock()


class Driver:
    """Runs the loop for one simulation, on the clock of its trio run.

    `give_up` ends the simulation, and `stepped` is told of each task that has taken a step.
    """

    def __init__(
        self,
        seed: int,
        clock: trio.abc.Clock,
        give_up: Callable[[SimulationError], None],
        stepped: Callable[[asyncio.Task[Any], Origin], None] = lambda task, origin: None,
    ) -> None:
        self.tasks: dict[asyncio.Task[Any], Origin] = {}
        """The live tasks, oldest first."""
        self.trio_task: trio.lowlevel.Task | None = None
        self._clock = clock
        self._give_up = give_up
        self._stepped = stepped
        self._hashes = Random(seed)
        self._agenda = Agenda()
        self._threads = ThreadWatch()
        self._held: list[Callback] = []
        self._nursery: trio.Nursery | None = None
        self._has_started = False
        self._is_in_a_callback = False
        self._is_winding_up = False
        self._pause: trio.CancelScope | None = None
        self._exit: BaseException | None = None
        self._cancels = 0
        self._steps_until_a_cancel = 0

    @contextmanager
    def owning_the_loop(self) -> Iterator[None]:
        """Goes around the whole trio run, which may be abandoned with its blocks still open."""
        with _one_at_a_time, running_loop_as(LOOP), being_the_guest(ResidentGuest()):
            LOOP.open(self)
            try:
                yield
            finally:
                LOOP.runner = None

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Run whatever the loop is given. Until there is something, it takes no step."""
        async with trio.open_nursery() as self._nursery:
            try:
                yield
            finally:
                self._nursery = None
                self.wind_up()
        if self._exit is not None:
            raise self._exit

    def wind_up(self) -> None:
        """Thaw every task, and cancel it until it ends."""
        self._is_winding_up = True
        held, self._held = self._held, []
        for callback in held:
            self._agenda.add(callback)
        if self._pause is not None:
            self._pause.cancel()

    def check_for_threads(self) -> None:
        """Give up if a real thread takes part. For moments at which nothing can run."""
        if self._has_started and not self._is_winding_up and self._threads.has_met_one():
            problem = "Code on asyncio waits for a thread of its own, which no seed controls."
            self._give_up(SimulationError(f"{problem} {_USE_A_FAKE}"))

    @property
    def is_at_work(self) -> bool:
        """Whether a callback is running, and for more than the clearing away of tasks."""
        return self._is_in_a_callback and not self._is_winding_up

    def now(self) -> float:
        """Virtual time."""
        return self._clock.current_time()

    def schedule(self, callback: Callback, when: float | None = None) -> None:
        """Run a callback, soon or at the time `when`."""
        if (task := callback.task) is not None and task not in self.tasks:
            self._meet(task, callback.context)
        self._agenda.add(callback, when)
        if self._pause is not None:
            self._pause.cancel()
        elif not self._has_started and self._nursery is not None:
            self._has_started = True
            self._start_in(self._nursery)

    def schedule_from_any_thread(self, callback: Callback) -> None:
        """As `schedule`, for a caller that may be a real thread."""
        if not self._threads.is_at_home():
            return
        name = getattr(callback.function, "__qualname__", "")
        if name.startswith("run_coroutine_threadsafe.") and asyncio._get_running_loop() is None:
            self.refuse("is sync, so it runs inline, where it cannot wait for the event loop")
        self.schedule(callback)

    def next_hash(self) -> int:
        """A hash for a new task or future."""
        return self._hashes.getrandbits(60)

    def refuse(self, deed: str) -> NoReturn:
        """End the simulation, because the code that is running does this."""
        where = users_place(reversed(list(traceback.walk_stack(sys._getframe()))))
        error = SimulationError(f"This code {deed}:\n  {where}\n{_USE_A_FAKE}")
        self._give_up(error)
        raise error

    def _meet(self, task: asyncio.Task[Any], context: Context) -> None:
        life = context.get(current_life) or current_life.get()
        if trio.lowlevel.in_trio_task():
            starter = trio.lowlevel.current_task()
            task.set_name(f"{starter.name} on asyncio")
            self.tasks[task] = Origin(starter, life)
        else:
            self.tasks[task] = Origin(asyncio.current_task(LOOP), life)

    def _start_in(self, nursery: trio.Nursery) -> None:
        # In an empty context, so that it belongs to no life and no crash freezes it.
        Context().run(lambda: nursery.start_soon(self._run, name="event loop"))

    @trio.lowlevel.enable_ki_protection
    async def _run(self) -> None:
        self.trio_task = trio.lowlevel.current_task()
        # A cancelled tool needs the loop to clean up. Winding up bounds the shield.
        with trio.CancelScope(shield=True):
            while True:
                if self._is_winding_up:
                    self._press_for_an_end()
                if callback := self._next_unfrozen():
                    self._call(callback)
                if self._agenda.has_any_due(self.now()):
                    await trio.lowlevel.cancel_shielded_checkpoint()
                elif self._nursery is None and not self.tasks:
                    return
                else:
                    await self._wait()

    def _next_unfrozen(self) -> Callback | None:
        while callback := self._agenda.take(self.now()):
            life = callback.context.get(current_life)
            if (task := callback.task) in self.tasks:
                life = self.tasks[task].life
            if life is None or not life.frozen or self._is_winding_up:
                return callback
            self._held.append(callback)
        return None

    def _call(self, callback: Callback) -> None:
        with self._as_the_loop():
            try:
                callback.run()
            except (KeyboardInterrupt, SystemExit) as error:
                # These end a real loop. This one must first serve those that wait for its tasks.
                self._exit = self._exit or error
                self.wind_up()
                if self._nursery is not None:
                    self._nursery.cancel_scope.cancel()
            except BaseException as error:
                message = f"Exception in callback {callback.function!r}"
                LOOP.call_exception_handler({"message": message, "exception": error})
        if (task := callback.task) in self.tasks:
            self._stepped(task, self.tasks[task])
            if task.done():
                del self.tasks[task]

    async def _wait(self) -> None:
        self.check_for_threads()
        deadline = self._agenda.next_deadline()
        if self._is_winding_up and self.tasks and deadline == math.inf:
            deadline = self.now() + 1  # A task may be waiting for trio, which so goes first.
            self._steps_until_a_cancel = 0
        with trio.move_on_at(deadline) as self._pause:
            await trio.sleep_forever()
        self._pause = None

    def _press_for_an_end(self) -> None:
        """Left to the garbage collector, the tasks would raise in some later test."""
        self._steps_until_a_cancel -= 1
        if self._steps_until_a_cancel > 0 or not self.tasks:
            return
        self._steps_until_a_cancel = _STEPS_TO_OBEY_A_CANCEL
        self._cancels += 1
        with self._as_the_loop():
            for task in list(self.tasks):
                task.cancel()
                coroutine = task.get_coro()
                if self._cancels > _TIMES_TO_CANCEL and isinstance(coroutine, Coroutine):
                    unwind(coroutine)

    @contextmanager
    def _as_the_loop(self) -> Iterator[None]:
        trios_hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, self._close_later)
        self._is_in_a_callback = True
        try:
            with between_tasks():
                yield
        finally:
            self._is_in_a_callback = False
            sys.set_asyncgen_hooks(*trios_hooks)

    def _close_later(self, generator: AsyncGenerator[Any, Any]) -> None:
        """What asyncio does with an async generator that was dropped halfway."""
        if LOOP.runner is self:
            LOOP.call_soon(LOOP.create_task, generator.aclose())
