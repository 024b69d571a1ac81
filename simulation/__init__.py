"""Test agents without a key or a network, under a seed, virtual time and faults."""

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

__all__ = [
    "Call",
    "Faults",
    "FunctionModel",
    "ModelRequest",
    "Recording",
    "Report",
    "ScriptedModel",
    "SimulationError",
    "SimulationFailure",
    "Trace",
    "TraceEvent",
    "always",
    "cancel_everywhere",
    "cancel_twice_everywhere",
    "crash_everywhere",
    "deadline_everywhere",
    "explore",
    "random_agent",
    "simulate",
]
