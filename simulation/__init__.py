"""Test agents without a key or a network, under a seed, virtual time and faults."""

from typing import TYPE_CHECKING

from greenroom._lazy import lazy_exports

if TYPE_CHECKING:
    from greenroom.effects._models.model import ModelRequest
    from greenroom.simulation._engine.invariants import always
    from greenroom.simulation._errors import SimulationError
    from greenroom.simulation._faults.faults import Faults
    from greenroom.simulation._models import Call, FunctionModel, ScriptedModel
    from greenroom.simulation._recording import Recording
    from greenroom.simulation._search.failures import SimulationFailure
    from greenroom.simulation._search.reports import Report
    from greenroom.simulation._search.seeds import explore, simulate
    from greenroom.simulation._search.sweeps import (
        cancel_everywhere,
        cancel_twice_everywhere,
        crash_everywhere,
        deadline_everywhere,
    )
    from greenroom.simulation._trace import Trace, TraceEvent
    from greenroom.simulation._trees import random_agent
    from greenroom.simulation._whatif.given.distributions import Distribution
    from greenroom.simulation._whatif.given.profiles import ModelProfile, People, ToolProfile
    from greenroom.simulation._whatif.report.forecast import Forecast
    from greenroom.simulation._whatif.study import WhatIf

__all__ = [
    "Call",
    "Distribution",
    "Faults",
    "Forecast",
    "FunctionModel",
    "ModelProfile",
    "ModelRequest",
    "People",
    "Recording",
    "Report",
    "ScriptedModel",
    "SimulationError",
    "SimulationFailure",
    "ToolProfile",
    "Trace",
    "TraceEvent",
    "WhatIf",
    "always",
    "cancel_everywhere",
    "cancel_twice_everywhere",
    "crash_everywhere",
    "deadline_everywhere",
    "explore",
    "random_agent",
    "simulate",
]

# Loaded on first use, so that a scripted model does not bring the whole simulator.
_HOMES = {
    "Call": "greenroom.simulation._models",
    "Distribution": "greenroom.simulation._whatif.given.distributions",
    "Faults": "greenroom.simulation._faults.faults",
    "Forecast": "greenroom.simulation._whatif.report.forecast",
    "FunctionModel": "greenroom.simulation._models",
    "ModelProfile": "greenroom.simulation._whatif.given.profiles",
    "ModelRequest": "greenroom.effects._models.model",
    "People": "greenroom.simulation._whatif.given.profiles",
    "Recording": "greenroom.simulation._recording",
    "Report": "greenroom.simulation._search.reports",
    "ScriptedModel": "greenroom.simulation._models",
    "SimulationError": "greenroom.simulation._errors",
    "SimulationFailure": "greenroom.simulation._search.failures",
    "ToolProfile": "greenroom.simulation._whatif.given.profiles",
    "Trace": "greenroom.simulation._trace",
    "TraceEvent": "greenroom.simulation._trace",
    "WhatIf": "greenroom.simulation._whatif.study",
    "always": "greenroom.simulation._engine.invariants",
    "cancel_everywhere": "greenroom.simulation._search.sweeps",
    "cancel_twice_everywhere": "greenroom.simulation._search.sweeps",
    "crash_everywhere": "greenroom.simulation._search.sweeps",
    "deadline_everywhere": "greenroom.simulation._search.sweeps",
    "explore": "greenroom.simulation._search.seeds",
    "random_agent": "greenroom.simulation._trees",
    "simulate": "greenroom.simulation._search.seeds",
}

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
