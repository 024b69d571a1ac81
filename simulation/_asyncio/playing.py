"""Runs a scenario on the library that it is written for."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from greenroom.effects._bridge.errors import WrongLibrary
from greenroom.effects._bridge.loops import Loops
from greenroom.simulation._asyncio.detection import Watched
from greenroom.simulation._asyncio.libraries import Libraries
from greenroom.simulation._asyncio.loop import LOOP
from greenroom.simulation._errors import SimulationError

T = TypeVar("T")


async def play(
    scenario: Callable[[], Awaitable[T]],
    libraries: Libraries,
    give_up: Callable[[SimulationError], None],
) -> T:
    """What `scenario` returns or raises. `give_up` hears if it is on the wrong library."""
    if libraries.is_unsure_of("scenario"):
        return await Watched(scenario, "scenario", give_up)
    if libraries.of("scenario") == "trio":
        return await scenario()
    try:
        return await Loops("asyncio", LOOP).call_asyncio(scenario)
    except WrongLibrary as error:
        refusal = SimulationError("The scenario uses both asyncio and trio. Keep to one.")
        refusal.__cause__ = error.__cause__
        give_up(refusal)
        raise
