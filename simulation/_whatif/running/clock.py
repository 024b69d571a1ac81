"""Virtual time and a seeded order of tasks, for a run too long to name and count each task."""

import random
from collections.abc import Awaitable, Callable

import trio

from greenroom.simulation._asyncio.driver import Driver
from greenroom.simulation._engine.stacks import waits_on_the_real_world
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._trio_internals import (
    IDLE_PASSES_TO_BE_SURE,
    Abandoned,
    MockClock,
    run_arranged,
)

_IDLE_PASSES_TO_ABANDON = 1000
_REAL_WORLD = (
    "A hook or another function of yours waits for real I/O or a thread, which virtual time "
    "would pass by. Give the study a fake in its place."
)
_DEADLOCK = (
    "A run waits for something that will never come. Look at your functions and hooks, or "
    "give the study a timeout=."
)


def run_on_virtual_time(
    main: Callable[[], Awaitable[None]], seed: int, give_up: Callable[[SimulationError], None]
) -> None:
    """Run `main`, with a loop for asyncio code. It must wind up once `give_up` is called."""
    order, clock = random.Random(f"order {seed}"), MockClock(autojump_threshold=0)
    idle_passes, now = 0, 0.0
    driver = Driver(seed, clock, give_up)

    async def main_with_asyncio() -> None:
        async with driver.serving():
            await main()

    def arrange(batch: list[trio.lowlevel.Task]) -> None:
        nonlocal idle_passes, now
        if batch:
            order.shuffle(batch)
            idle_passes = 0
            return
        before, now = now, clock.current_time()
        idle_passes = idle_passes + 1 if now == before else 0
        if idle_passes > _IDLE_PASSES_TO_ABANDON:
            raise Abandoned
        driver.check_for_threads()
        if waits_on_the_real_world():
            give_up(SimulationError(_REAL_WORLD))
        elif idle_passes >= IDLE_PASSES_TO_BE_SURE:
            give_up(SimulationError(_DEADLOCK))

    with driver.owning_the_loop():
        run_arranged(main_with_asyncio, arrange, clock)
