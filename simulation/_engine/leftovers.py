"""Judges the tasks that are still alive once a scenario's runtime has closed."""

import asyncio
from typing import Any

import trio

from greenroom.effects._bridge.callers import stand_ins
from greenroom.simulation._asyncio.driver import Driver
from greenroom.simulation._engine.scheduler import Scheduler
from greenroom.simulation._engine.stacks import standings
from greenroom.simulation._engine.world import World

_SECONDS_TO_END = 60
_STILL_THERE = (
    "A minute after the runtime has closed, a task that a tool left on asyncio still runs. Have "
    "the tool await or cancel it, or start it in the scenario if it is meant to stay."
)


async def expect_nothing_left(world: World, scheduler: Scheduler, driver: Driver) -> None:
    """In production nothing cancels what a tool leaves on asyncio, so that may take its time."""
    for _ in range(_SECONDS_TO_END):
        if not left_by_tools(driver):
            break
        await trio.sleep(1)
    if on_asyncio := left_by_tools(driver):
        world.broke("G1", "\n  ".join([_STILL_THERE, *standings(scheduler, on_asyncio)]))
    ours = {trio.lowlevel.current_task(), driver.trio_task, *stand_ins}
    tasks = scheduler.tasks.items()
    if on_trio := [info.label for task, info in tasks if task not in ours and not info.frozen]:
        world.broke("G1", f"The runtime has closed, and {', '.join(on_trio)} still runs.")


def left_by_tools(driver: Driver) -> list[asyncio.Task[Any]]:
    """The asyncio tasks that have outlived the call of the runtime's that started them."""
    return [
        task
        for task, origin in driver.tasks.items()
        if origin.life is not None and not origin.is_frozen and not _is_in_a_call(task, driver)
    ]


def _is_in_a_call(task: asyncio.Task[Any], driver: Driver) -> bool:
    starter: object = task
    while isinstance(starter, asyncio.Task) and starter in driver.tasks:
        starter = driver.tasks[starter].starter
    return isinstance(starter, trio.lowlevel.Task)
