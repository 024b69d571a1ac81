"""Turns journals into the lanes of a timeline.

A journal has the answers and not the effects, so a call is taken to start at the step that led to
it. Its bar includes any wait for a permit, a retry or a restart.
"""

from collections.abc import Iterator
from itertools import count, repeat

from attrs import Factory, define

from greenroom import kernel
from greenroom._inspector.reading.family import Node
from greenroom._inspector.reading.steps import Stretch, answers_in, children_ended
from greenroom._inspector.views.calls import as_approved, as_asked, decision_text
from greenroom._inspector.views.standings import RESULTS, Standing, ending_of
from greenroom._inspector.views.wording import price_of, shortened, spent
from greenroom._timeline import Lane, Mark, Moment, Span, SpanKind, Status
from greenroom.actors._watching.masking import masked_message
from greenroom.actors._watching.remarks import LABELS, remark_on
from greenroom.effects._stores.records import Record

_LONGEST_DETAIL = 600
_MODEL = "model"  # A journal does not say which.
_STATUSES: dict[str, Status] = {"good": "ok", "bad": "failed", "halted": "cancelled"}
_VERDICT_TONES = {kernel.Verdict.APPROVED: "good", kernel.Verdict.WITHDRAWN: "halted"}
_UNFINISHED = Standing("unfinished", "quiet")
_ON_A_LATER_PAGE = Standing("goes on", "quiet")


def lanes_of(stretch: Stretch) -> list[Lane]:
    """One for each session of the stretch in which anything ran."""
    steps = sorted(_causally(stretch.session, stretch), key=lambda step: step[1].at_ms)
    clock = _Clock(steps[0][1].at_ms)
    painters = {node: _Painter(node, clock) for node in stretch.records}
    for node, record in steps:
        clock.move_to(record.at_ms)
        painters[node].see(record)
    clock.stop()
    lanes = [painter.finish() for painter in painters.values()]
    return [lane for lane in lanes if lane.spans]


def _causally(node: Node, stretch: Stretch) -> Iterator[tuple[Node, Record]]:
    """Many steps share a millisecond. A child's come before the step that takes its result."""
    children = {child.key.id: child for child in node.children if child in stretch.records}
    for record in stretch.records[node]:
        for id in children_ended(record):
            if child := children.pop(id, None):
                yield from _causally(child, stretch)
        yield node, record
    for child in children.values():
        yield from _causally(child, stretch)


class _Clock:
    def __init__(self, start_ms: int) -> None:
        self._start_ms = start_ms
        self._seconds = 0.0
        self._order: Iterator[int] = count()

    def move_to(self, at_ms: int) -> None:
        self._seconds = (at_ms - self._start_ms) / 1000

    def stop(self) -> None:
        """So that all that is unfinished ends at one edge."""
        self._order = repeat(next(self._order))

    def now(self) -> Moment:
        return Moment(next(self._order), self._seconds)


@define
class _Begun:
    kind: SpanKind
    at: Moment
    label: str
    details: dict[str, str] = Factory(dict)
    cancels: tuple[Mark, ...] = ()


class _Painter:
    """Of one lane. What has begun is kept by the id of its run, call or request."""

    def __init__(self, node: Node, clock: _Clock) -> None:
        self._node = node
        self._clock = clock
        self._runs = {run.request.id: run for run in node.runs}
        self._begun: dict[str, _Begun] = {}
        self._gated: dict[str, kernel.ToolCall] = {}
        self._spawns: set[str] = set()
        self._asked_at: Moment | None = None
        self._last_step = 0
        self._spans: list[Span] = []
        self._marks: list[Mark] = []

    def see(self, record: Record) -> None:
        event, self._last_step = record.event, record.step_seq
        is_progress = not isinstance(event, kernel.Command | kernel.ConfigureRun)
        if is_progress and record.run_id not in self._begun and record.run_id in self._runs:
            prompt = self._runs[record.run_id].request.prompt
            details = {"Prompt": prompt, "Run": record.run_id}
            self._begin(record.run_id, "run", prompt, details)
        if isinstance(event, kernel.CancelOperation) and (run := self._begun.get(record.run_id)):
            reason = (("Reason", event.reason.value),)
            at = self._clock.now()
            run.cancels = (Mark(kind="cancel", at=at, label="cancel", details=reason),)
        for answer in answers_in(record):
            self._see_answer(answer)
        for seen in record.observations:
            self._see_observation(seen, record)
        if is_progress:
            # Should a model call follow, this is the step that asked for it.
            has_calls = self._spawns or any(each.kind != "run" for each in self._begun.values())
            self._asked_at = None if has_calls else self._clock.now()

    def finish(self) -> Lane:
        node, is_latest = self._node, self._last_step == self._node.steps
        pending = (effect for run in node.unfinished for effect in run.pending)
        if is_latest and any(isinstance(effect, kernel.CallProvider) for effect in pending):
            self._add_model_call(_UNFINISHED, {})
        for id in list(self._begun):
            self._end(id, _UNFINISHED if is_latest else _ON_A_LATER_PAGE)
        return Lane(
            id=node.key.id,
            title=node.agent,
            parent=node.parent.key.id if node.parent else None,
            spans=tuple(sorted(self._spans, key=lambda span: span.start)),
            marks=tuple(self._marks),
        )

    def _see_answer(self, answer: kernel.Answer) -> None:
        self._spawns.discard(answer.effect_id)
        match answer:
            case kernel.ProviderResult(reply=reply):
                details = {"Reply": reply.text, "Used": price_of(answer)}
                self._add_model_call(Standing("ok", "good"), details)
            case kernel.ProviderError(failure=failure):
                ending = Standing(failure.kind.replace("_", " "), "bad")
                self._add_model_call(ending, {"Error": failure.message})
            case kernel.Interrupted(started=True, text=text):
                self._add_model_call(Standing("cancelled", "halted"), {"Reply": text})

    def _add_model_call(self, ending: Standing, details: dict[str, str]) -> None:
        if self._asked_at is not None:
            self._begun[_MODEL] = _Begun("model", self._asked_at, _MODEL)
            self._end(_MODEL, ending, details)
            self._asked_at = None

    def _see_observation(self, seen: kernel.Observation, record: Record) -> None:
        match seen:
            case kernel.MessageAdded() if record.run_id in self._begun:
                self._see_message(masked_message(seen.message))
            case kernel.ToolGated(request=request):
                call = self._gated[request.id] = as_asked(request)
                self._begun.pop(call.id, None)
                self._begin(request.id, "approval", call.name, {"Tool": call.name})
            case kernel.ApprovalSettled(effect_id=id, verdict=verdict) if id in self._gated:
                ending = Standing(verdict.value, _VERDICT_TONES.get(verdict, "bad"))
                self._end(id, ending, {"Answer": decision_text(seen)})
                if verdict is kernel.Verdict.APPROVED:
                    self._begin_call(as_approved(self._gated.pop(id), seen))
            case kernel.ChildSpawned(spawn=spawn):
                self._begun.pop(spawn.call.id, None)  # The child's own lane shows it.
                self._spawns.add(spawn.id)
            case kernel.RunFinished(result=result):
                self._spawns.clear()
                outcome = result.failure.message if result.failure else result.text
                details = {"Outcome": outcome, "Used": spent(result.usage)}
                self._end(record.run_id, ending_of(result), details)
            case _ if (label := LABELS.get(seen.kind)) and (remark := remark_on(seen)):
                at, note = self._clock.now(), (("Note", remark),)
                self._marks.append(Mark(kind="note", at=at, label=label, details=note))

    def _see_message(self, message: kernel.Message) -> None:
        for call in message.calls:
            self._begin_call(call)
        if message.call_id and message.result:
            self._end(message.call_id, RESULTS[message.result], {"Result": message.text})

    def _begin_call(self, call: kernel.ToolCall) -> None:
        details = {"Tool": call.name, "Arguments": call.arguments_json}
        self._begin(call.id, "tool", call.name, details)

    def _begin(self, id: str, kind: SpanKind, label: str, details: dict[str, str]) -> None:
        self._begun[id] = _Begun(kind, self._clock.now(), label[:_LONGEST_DETAIL], details)

    def _end(self, id: str, ending: Standing, details: dict[str, str] | None = None) -> None:
        if (begun := self._begun.pop(id, None)) is None:
            return
        texts = (begun.details | (details or {})).items()
        run = self._runs.get(id)
        span = Span(
            kind=begun.kind,
            start=begun.at,
            end=self._clock.now(),
            label=begun.label,
            status=_STATUSES.get(ending.tone, "open"),
            ending=ending.words,
            details=tuple((name, shortened(text, _LONGEST_DETAIL)) for name, text in texts),
            id=run.request.id if run else None,
            parent=run.request.parent_id if run else None,
            cancels=begun.cancels,
        )
        self._spans.append(span)
