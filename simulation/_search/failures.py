"""A failure, told as a short story."""

import textwrap
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from attrs import evolve

from greenroom._text import safe_text
from greenroom._timeline import Timeline, render
from greenroom.actors._watching.remarks import LABELS
from greenroom.kernel._values.text import one_line
from greenroom.simulation._engine.setup import Setup
from greenroom.simulation._engine.simulation import Verdict
from greenroom.simulation._faults.wording import describe_fault
from greenroom.simulation._picture import timeline_of
from greenroom.simulation._trace import Trace

_NEWS_TOLD = 8
_LONGEST_NEWS = 120
_GUARANTEES = {
    "G1": "nothing is left running",
    "G2": "every call has one true result",
    "G3": "nothing runs without permission",
    "G4": "nothing is lost or repeated",
    "G5": "restoring gives the live state",
    "G6": "budgets hold",
    "G7": "sessions do not harm each other",
    "G8": "runs and cancels make progress",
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

    def write_html(self, path: str | PathLike[str]) -> None:
        """Write the page of `trace` to `path`, with the story above the timeline."""
        title, _, story = self.message.partition("\n")
        timeline = timeline_of(self.trace) if self.trace else Timeline(title=title)
        page = render(evolve(timeline, title=title.removesuffix("."), story=story))
        Path(path).write_text(page, encoding="utf-8")


def failure_of(setup: Setup, verdict: Verdict, *, shrunk_from: int = 0) -> SimulationFailure:
    """The failure for a verdict that has a violation."""
    trace, violation = verdict.trace, verdict.violation
    assert violation is not None
    guarantee = violation.name if violation.name in _GUARANTEES else None
    title = f"{guarantee} ({_GUARANTEES[guarantee]}) broke" if guarantee else "What broke"
    lines = [
        _headline(trace, shrunk_from),
        *_turning_points(verdict),
        f"{title}:",
        textwrap.indent(violation.message, "  "),
        "Replay:",
        f"  {_replay_line(setup, trace)}",
    ]
    failure = SimulationFailure(
        safe_text("\n".join(lines)),
        seed=trace.seed,
        faults=trace.faults,
        trace=trace,
        guarantee=guarantee,
    )
    failure.__cause__ = violation.cause
    return failure


def _headline(trace: Trace[Any], shrunk_from: int) -> str:
    count = len(trace.faults)
    faults = {0: "no fault", 1: "1 fault"}.get(count, f"{count} faults")
    shrunk = f", shrunk from {shrunk_from}" if shrunk_from > count else ""
    return f"Seed {trace.seed} fails with {faults}{shrunk}."


def _turning_points(verdict: Verdict) -> Iterator[str]:
    """Every fault, and among them the last few signals, compactions, handoffs and the like."""
    events = verdict.trace.events
    news = [at for at, each in enumerate(events) if each.kind == "noted" and each.subject in LABELS]
    told = news[-_NEWS_TOLD:]
    for position, event in enumerate(events):
        when = f"At step {event.step} ({event.time:.6g} s)"
        if event.kind == "fault":
            yield f"{when}, {describe_fault(event, verdict.trace)}."
            yield from (f"  {line}" for line in verdict.standings.get(position, ()))
        elif position in told:
            detail = one_line(event.detail, _LONGEST_NEWS)
            yield f"{when}, in {event.run_id}, {LABELS[event.subject]}: {detail}"


def _replay_line(setup: Setup, trace: Trace[Any]) -> str:
    name = getattr(setup.scenario, "__name__", "")
    arguments = [name if name.isidentifier() else "scenario", f"seed={trace.seed}"]
    if trace.faults:
        arguments.append(f"faults={list(trace.faults)!r}")
    if library := setup.libraries.option:
        arguments.append(f"runs_on={library!r}")
    arguments += [f"{option}=..." for option in setup.option_names]
    return f"simulate({', '.join(arguments)})"
