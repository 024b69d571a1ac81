"""Turns a trace into a timeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

from attrs import Factory, define

from greenroom._timeline import (
    Lane,
    Mark,
    Moment,
    Span,
    SpanKind,
    Status,
    Timeline,
    counted,
    duration,
)
from greenroom.actors._watching.remarks import LABELS
from greenroom.simulation._faults.wording import describe_fault

if TYPE_CHECKING:
    from greenroom.simulation._trace import Trace, TraceEvent

_RUNTIME = ""
"""The id of the lane for what belongs to no session."""

_KINDS: dict[str, SpanKind] = {
    "run_submitted": "run",
    "run_ended": "run",
    "model_started": "model",
    "model_ended": "model",
    "tool_started": "tool",
    "tool_ended": "tool",
    "approval_requested": "approval",
    "approval_settled": "approval",
}
_CAPTIONS = {
    "run": ("Agent", "Prompt", "Outcome"),
    "model": ("Model", "Last message", "Reply"),
    "tool": ("Tool", "Arguments", "Result"),
    "approval": ("Tool", "Arguments", "Answer"),
}
_STATUSES: dict[str, Status] = {
    "ok": "ok",
    "completed": "ok",
    "approved": "ok",
    "cancelled": "cancelled",
    "user_abort": "cancelled",
    "withdrawn": "cancelled",
}
_UNSEEN_CANCEL = (
    "The trace has no request for this cancel, as with a timeout, an interrupting message, a "
    "critical signal or a shutdown. It is drawn where it first shows."
)


def timeline_of(trace: Trace[Any]) -> Timeline:
    """A lane for each session of `trace`, under one for the runtime if anything befell that."""
    sessions = {run.session for run in trace.runs}
    summary = (
        counted(len(sessions), "session"),
        counted(len(trace.faults), "fault"),
        counted(trace.steps, "step"),
        f"{duration(trace.seconds)} of virtual time",
    )
    return Timeline(title=f"Seed {trace.seed}", summary=summary, lanes=_Painter(trace).lanes())


@define
class _Begun:
    """A span that has not ended yet."""

    event: TraceEvent
    at: Moment
    cancels: list[Mark] = Factory(list)


class _Painter:
    def __init__(self, trace: Trace[Any]) -> None:
        self._trace = trace
        self._family = _Family(trace)
        self._order = count()
        self._begun: dict[tuple[SpanKind, str | None, str], _Begun] = {}
        self._cancelled: set[str] = set()
        self._spans: dict[str, list[Span]] = defaultdict(list)
        self._marks: dict[str, list[Mark]] = defaultdict(list)

    def lanes(self) -> tuple[Lane, ...]:
        events, unseen = self._trace.events, _unseen_cancels(self._trace, self._family)
        for position, event in enumerate(events):
            for run_id in unseen.get(position, ()):
                details = (("Run", run_id), ("Cause", _UNSEEN_CANCEL))
                at = self._now(event.time)
                self._cancel(run_id, Mark(kind="cancel", at=at, label="cancel", details=details))
            if not _is_consequence(events, position + 1):
                self._see(
                    event, events[position - 1] if _is_consequence(events, position) else None
                )
        end = self._now(self._trace.seconds)
        for begun in self._begun.values():
            self._add_span(begun, end, "open", "unfinished")
        return tuple(self._finished_lanes())

    def _finished_lanes(self) -> Iterator[Lane]:
        if self._marks[_RUNTIME]:
            yield Lane(id=_RUNTIME, title="runtime", marks=tuple(self._marks[_RUNTIME]))
        for run in {run.session: run for run in self._trace.runs}.values():
            yield Lane(
                id=run.session,
                title=run.agent,
                parent=self._family.sessions.get(run.parent_id),
                spans=tuple(sorted(self._spans[run.session], key=lambda span: span.start)),
                marks=tuple(self._marks[run.session]),
            )

    def _see(self, event: TraceEvent, fault: TraceEvent | None) -> None:
        at, run_id = self._now(event.time), event.run_id or ""
        step = ("Step", str(event.step))
        cause = self._fault_details(fault) if fault else ()
        match event.kind:
            case "run_submitted" | "model_started" | "tool_started" | "approval_requested":
                self._begun[_key(event)] = _Begun(event, at)
                if (
                    event.kind == "run_submitted"
                    and self._family.parents[run_id] in self._cancelled
                ):
                    self._spread_to([run_id], self._now(event.time))
            case "run_ended" | "model_ended" | "tool_ended" | "approval_settled":
                if begun := self._begun.pop(_key(event), None):
                    status = _STATUSES.get(event.status, "failed")
                    ending = "cancelled" if event.status == "user_abort" else event.status
                    self._add_span(begun, at, status, ending.replace("_", " "), event)
            case "cancel_requested":
                label = f"injected {fault.subject}" if fault else "cancel"
                details = (*cause, ("Run", run_id), ("Reason", event.status), step)
                self._cancel(run_id, Mark(kind="cancel", at=at, label=label, details=details))
            case "fault":
                label, details = (
                    event.subject.replace("_", " "),
                    (*self._fault_details(event), step),
                )
                # A fault that strikes between steps names its run as its choice.
                mark = Mark(kind="fault", at=at, label=label, details=details)
                self._add_mark(run_id or event.status, mark)
            case "crashed":
                self._add_mark(
                    None, Mark(kind="crash", at=at, label="crash", details=(*cause, step))
                )
                self._freeze(at)
            case "noted" if label := LABELS.get(event.subject, ""):
                details = ((label.capitalize(), event.detail), ("Run", run_id), step)
                self._add_mark(run_id, Mark(kind="note", at=at, label=label, details=details))
            case "resumed":
                self._add_mark(None, Mark(kind="resume", at=at, label="resumed", details=(step,)))

    def _cancel(self, run_id: str, mark: Mark) -> None:
        """Mark the run, and then its live descendants, a generation at a time."""
        self._hit(run_id, mark)
        generation = [run_id]
        while generation:
            children = (child for run in generation for child in self._family.children[run])
            generation = [c for c in children if self._live_run(c) and c not in self._cancelled]
            self._spread_to(generation, self._now(mark.at.seconds))

    def _spread_to(self, run_ids: list[str], at: Moment) -> None:
        for run_id in run_ids:
            details = (("Run", run_id), ("From", self._family.parents[run_id] or ""))
            mark = Mark(kind="spread", at=at, label="cancel from parent", details=details)
            self._hit(run_id, mark)

    def _hit(self, run_id: str, mark: Mark) -> None:
        self._cancelled.add(run_id)
        if run := self._live_run(run_id):
            run.cancels.append(mark)
        else:  # It is not stored yet, so it has no bar.
            self._add_mark(run_id, mark)

    def _freeze(self, at: Moment) -> None:
        """Calls and cancels die with the process. Runs and approvals are stored, so they go on."""
        self._cancelled.clear()
        for key in [key for key in self._begun if key[0] in ("model", "tool")]:
            self._add_span(self._begun.pop(key), at, "frozen", "frozen")

    def _add_span(
        self,
        begun: _Begun,
        end: Moment,
        status: Status,
        ending: str,
        last: TraceEvent | None = None,
    ) -> None:
        first, kind = begun.event, _KINDS[begun.event.kind]
        run_id, is_run = first.run_id or "", kind == "run"
        texts = (first.subject, first.detail, last.detail if last else "")
        steps = f"{first.step} to {last.step}" if last else f"from {first.step}"
        span = Span(
            kind=kind,
            start=begun.at,
            end=end,
            label=first.detail if is_run else first.subject,
            status=status,
            ending=ending,
            details=(*zip(_CAPTIONS[kind], texts, strict=True), ("Run", run_id), ("Steps", steps)),
            id=run_id if is_run else None,
            parent=self._family.parents[run_id] if is_run else None,
            cancels=tuple(begun.cancels),
        )
        self._spans[self._family.sessions[run_id]].append(span)

    def _add_mark(self, run_id: str | None, mark: Mark) -> None:
        self._marks[self._family.sessions.get(run_id, _RUNTIME)].append(mark)

    def _fault_details(self, fault: TraceEvent) -> tuple[tuple[str, str], ...]:
        return ("Fault", describe_fault(fault, self._trace)), ("Replay with", fault.detail)

    def _live_run(self, run_id: str) -> _Begun | None:
        return self._begun.get(("run", run_id, ""))

    def _now(self, seconds: float) -> Moment:
        return Moment(next(self._order), seconds)


class _Family:
    """The session, parent and children of each run."""

    def __init__(self, trace: Trace[Any]) -> None:
        self.sessions: dict[str | None, str] = {run.id: run.session for run in trace.runs}
        self.parents = {run.id: run.parent_id for run in trace.runs}
        self.children: dict[str | None, list[str]] = defaultdict(list)
        for run in trace.runs:
            self.children[run.parent_id].append(run.id)

    def lineage(self, run_id: str | None) -> Iterator[str]:
        """The run, and then its ancestors."""
        while run_id is not None:
            yield run_id
            run_id = self.parents.get(run_id)


def _key(event: TraceEvent) -> tuple[SpanKind, str | None, str]:
    return _KINDS[event.kind], event.run_id, event.call_id


def _is_consequence(events: tuple[TraceEvent, ...], position: int) -> bool:
    """Whether this event is the cancel or crash that the one before injected. They share a mark."""
    if not 0 < position < len(events):
        return False
    fault, event = events[position - 1], events[position]
    if fault.kind != "fault" or fault.step != event.step:
        return False
    if event.kind == "cancel_requested":
        return fault.status == event.run_id
    return event.kind == "crashed"


def _unseen_cancels(trace: Trace[Any], family: _Family) -> dict[int, list[str]]:
    """The runs that the runtime cancelled by itself, by the position of the first sign of it."""
    asked = {event.run_id for event in trace.events if event.kind == "cancel_requested"}
    aborted = {e.run_id for e in trace.events if e.kind == "run_ended" and e.status == "user_abort"}
    origins = {
        run_id
        for run_id, parent in family.parents.items()
        if run_id in aborted and parent not in aborted and asked.isdisjoint(family.lineage(run_id))
    }
    signs: dict[str, int] = {}
    for position, event in enumerate(trace.events if origins else ()):
        for run_id in filter(origins.__contains__, family.lineage(event.run_id)):
            if _STATUSES.get(event.status) == "cancelled":
                signs.setdefault(run_id, position)
            # A cancelled tree starts nothing, so any earlier sign had another cause.
            if event.kind in ("model_started", "tool_started"):
                signs.pop(run_id, None)
    unseen = defaultdict(list)
    for run_id, position in signs.items():
        unseen[position].append(run_id)
    return unseen
