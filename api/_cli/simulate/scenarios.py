"""Loads a study's scenario and options, once in each worker."""

import inspect
from functools import cache
from typing import Any

from attrs import evolve

from greenroom._cli.failures import Failure
from greenroom._cli.loading import load
from greenroom._cli.simulate.study import Study
from greenroom._cli.status import Status
from greenroom.simulation import Recording
from greenroom.simulation._engine.setup import Scenario, Setup, SimulationOptions


class _AsyncFunctions(type):
    def __instancecheck__(cls, value: object) -> bool:
        return inspect.iscoroutinefunction(value)


# `load` finds things by their type, and async functions have none of their own.
_ASYNC_FUNCTION: Any = _AsyncFunctions("async function", (), {})


@cache
def setup_of(study: Study) -> Setup:
    """Raises `Failure` or `SimulationError`. If the file itself raises, as `load` does."""
    options = SimulationOptions()
    if study.approve:
        options["approve"] = lambda request: study.approve == "yes"
    if study.recording:
        options["recording"] = Recording(study.recording, record=study.record)
    return evolve(Setup.of(_load_scenario(study.target), options), libraries=study.libraries)


@cache
def _load_scenario(target: str) -> Scenario[object]:
    try:
        scenario: Scenario[object] = load(target, _ASYNC_FUNCTION)
    except SystemExit as leaving:
        if leaving.code is Status.FAILED:
            raise
        # Its status may well be 0, which would pass for a success of ours.
        raise Failure(
            f"{target} exits as it loads. Move that under `if __name__ == '__main__':`."
        ) from None
    try:
        inspect.signature(scenario).bind("runtime")
    except TypeError:
        raise Failure(
            f"{target} must take one argument, as in `async def scenario(runtime)`."
        ) from None
    return scenario
