"""A failure, told as a short story."""

import textwrap
from collections.abc import Iterator
from typing import Any

from greenroom.simulation._engine.setup import Setup
from greenroom.simulation._engine.simulation import Verdict
from greenroom.simulation._trace import Trace, TraceEvent

_GUARANTEES = {
    "G1": "nothing is left running",
    "G2": "every call has one true result",
    "G3": "nothing runs without permission",
    "G4": "nothing is lost or repeated",
    "G5": "restoring gives the live state",
    "G6": "budgets hold",
    "G7": "sessions do not harm each other",
    "G8": "every run ends or waits for a person",
}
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
    "actor_crash": "the actor {choice!r} crashed",
    "crash": "the runtime crashed, and a new one resumed",
}


class SimulationFailure(AssertionError):
    """A run broke a guarantee, an invariant or an assertion of the scenario.

    `message` is the story. `simulate(scenario, seed=seed, faults=faults)` replays it, and `trace`
    is that run. `guarantee` is `"G1"` to `"G8"` if one of those broke.
    """

    def __init__(
        self,
        message: str,
        *,
        seed: int,
        faults: tuple[str, ...] = (),
        trace: Trace[Any] | None = None,
        guarantee: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.seed = seed
        self.faults = faults
        self.trace = trace
        self.guarantee = guarantee


def failure_of(setup: Setup, verdict: Verdict, *, shrunk_from: int = 0) -> SimulationFailure:
    """The failure for a verdict that has a violation."""
    trace, violation = verdict.trace, verdict.violation
    assert violation is not None
    guarantee = violation.name if violation.name in _GUARANTEES else None
    title = f"{guarantee} ({_GUARANTEES[guarantee]}) broke" if guarantee else "What broke"
    lines = [
        _headline(trace, shrunk_from),
        *_injections(verdict),
        f"{title}:",
        textwrap.indent(violation.message, "  "),
        "Replay:",
        f"  {_replay_line(setup, trace)}",
    ]
    failure = SimulationFailure(
        _printable("\n".join(lines)),
        seed=trace.seed,
        faults=trace.faults,
        trace=trace,
        guarantee=guarantee,
    )
    failure.__cause__ = violation.cause
    return failure


def describe_fault(event: TraceEvent, trace: Trace[Any]) -> str:
    """What a `fault` event did, in words."""
    run_id = event.run_id or event.status
    agent = next((run.agent for run in trace.runs if run.id == run_id), None)
    run = f"{run_id} ({agent})" if agent else run_id
    return _FAULTS[event.subject].format(run=run, choice=event.status)


def _headline(trace: Trace[Any], shrunk_from: int) -> str:
    count = len(trace.faults)
    faults = {0: "no fault", 1: "1 fault"}.get(count, f"{count} faults")
    shrunk = f", shrunk from {shrunk_from}" if shrunk_from > count else ""
    return f"Seed {trace.seed} fails with {faults}{shrunk}."


def _injections(verdict: Verdict) -> Iterator[str]:
    for position, event in enumerate(verdict.trace.events):
        if event.kind == "fault":
            what = describe_fault(event, verdict.trace)
            yield f"At step {event.step} ({event.time:.6g} s), {what}."
            yield from (f"  {line}" for line in verdict.standings.get(position, ()))


def _replay_line(setup: Setup, trace: Trace[Any]) -> str:
    name = getattr(setup.scenario, "__name__", "")
    arguments = [name if name.isidentifier() else "scenario", f"seed={trace.seed}"]
    if trace.faults:
        arguments.append(f"faults={list(trace.faults)!r}")
    arguments += [f"{option}=..." for option in setup.option_names]
    return f"simulate({', '.join(arguments)})"


def _printable(text: str) -> str:
    """Text from models and tools must not drive the terminal that shows the story."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
