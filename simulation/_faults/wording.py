"""Faults in words, for a failure's story and for the timeline."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from greenroom.simulation._trace import Trace, TraceEvent

_FAULTS = {
    "model_latency": "the model of {run} took {choice} s longer",
    "model_rate_limit": "the model of {run} was rate-limited for {choice} s",
    "model_error": "the model of {run} failed ({choice})",
    "cut_stream": "the reply to {run} was cut off",
    "malformed_call": "a call of {run} was malformed ({choice})",
    "tool_delay": "a tool of {run} took {choice} s longer",
    "tool_failure": "a tool of {run} raised",
    "tool_hang": "a tool of {run} hung for a day",
    "late_approval": "a decision for {run} came {choice} s late",
    "missing_approval": "a decision for {run} went missing",
    "repeated_approval": "a second decision ({choice}) came for {run}",
    "slow_store": "the store took {choice} s",
    "store_failure": "a write failed, {choice} it landed",
    "cancel": "{run} was cancelled",
    "deadline": "{run} reached its deadline",
    "unload": "the tree of {choice!r}, which only waited, was unloaded",
    "actor_crash": "the actor {choice!r} crashed",
    "crash": "the runtime crashed, and a new one resumed",
}


def describe_fault(event: TraceEvent, trace: Trace[Any]) -> str:
    """What a `fault` event did, in words."""
    run_id = event.run_id or event.status
    agent = next((run.agent for run in trace.runs if run.id == run_id), None)
    run = f"{run_id} ({agent})" if agent else run_id
    return _FAULTS[event.subject].format(run=run, choice=event.status)
