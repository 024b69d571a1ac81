"""The messages of a stretch of the journal, with each result and decision beside its call."""

from itertools import pairwise
from xml.etree.ElementTree import Element

from attrs import frozen

from greenroom import kernel
from greenroom._inspector.reading.family import Family
from greenroom._inspector.reading.steps import Stretch
from greenroom._inspector.views import parts
from greenroom._inspector.views.calls import arguments_of, as_approved, as_asked, decision_text
from greenroom._inspector.views.standings import RESULTS, Standing, ending_of, standing_of
from greenroom._inspector.views.wording import price_of, shortened, spent
from greenroom._inspector.visit import address_of
from greenroom._text import safe_text
from greenroom._timeline import counted
from greenroom._timeline.markup import add
from greenroom.actors._watching.masking import masked_call, masked_message
from greenroom.actors._watching.remarks import remark_on
from greenroom.effects._stores.records import Record, derived_id

_LONGEST_TEXT = 20_000
_SUMMARY_CHARACTERS = 200
_UNDER_WAY = Standing("no result yet", "quiet")


@frozen
class _Call:
    """The parts of a call's element that later steps fill in."""

    call: kernel.ToolCall
    brief: Element
    status: Element
    body: Element

    def stands(self, standing: Standing) -> None:
        self.status.clear()
        parts.add_badge(self.status, standing)

    def add_text(self, caption: str, text: str) -> None:
        add(self.body, "dt", text=caption)
        add(add(self.body, "dd"), "pre", text=shortened(text, _LONGEST_TEXT))


def add_conversation(parent: Element, family: Family, stretch: Stretch) -> None:
    """Oldest first. No value of a secret tool gets into it."""
    entries = add(parent, "ol", "card conversation", aria_label="Conversation", data_key="talk")
    teller = _Teller(entries, family, stretch)
    for record in stretch.records[stretch.session]:
        for number, seen in enumerate(record.observations, record.first):
            teller.tell(seen, record, number)


class _Teller:
    def __init__(self, entries: Element, family: Family, stretch: Stretch) -> None:
        self._entries = entries
        self._family = family
        self._runs = {run.request.id: run for run in stretch.session.runs}
        self._session = stretch.session
        self._speaker = _speaker_before(stretch)
        self._calls: dict[str, _Call] = {}
        self._gated: dict[str, _Call] = {}

    def tell(self, seen: kernel.Observation, record: Record, number: int) -> None:
        match seen:
            case kernel.MessageAdded(message=message) if message.role == "tool":
                self._add_result(masked_message(message), record, number)
            case kernel.MessageAdded(message=message):
                self._add_message(masked_message(message), record, number)
            case kernel.ToolGated(request=request):
                call = self._gated[request.id] = self._call(as_asked(request), record, number)
                call.stands(Standing("needs approval", "held"))
            case kernel.ApprovalSettled() if call_asked := self._gated.pop(seen.effect_id, None):
                _add_decision(call_asked, seen)
            case kernel.ChildSpawned(spawn=spawn):
                child_id = derived_id("child", record.run_id, spawn.id)
                self._link_child(self._call(spawn.call, record, number), child_id)
            case kernel.RunFinished(result=result):
                self._add_ending(result, record, number)
            case _ if remark := remark_on(seen) or _news_in(seen):
                add(self._entry("remark", record, number), "p", "faint", remark)
        if isinstance(seen, kernel.HandedOff):
            self._speaker = seen.agent

    def _entry(self, kind: str, record: Record, number: int, who: str = "") -> Element:
        entry = add(self._entries, "li", kind, data_key=number)
        margin = add(entry, "div", "margin")
        add(margin, "strong", text=who)
        if who:
            parts.add_time(margin, record.at_ms)
        return add(entry, "div", "said")

    def _add_message(self, message: kernel.Message, record: Record, number: int) -> None:
        if message.role == "assistant":
            run = self._runs.get(record.run_id)
            agent = self._speaker or (run.request.path[-1] if run else self._session.agent)
            said = self._entry("assistant", record, number, agent or "Assistant")
        elif message.code:
            said = self._entry("aside", record, number, message.code.replace("_", " "))
        else:
            parent = self._session.parent
            said = self._entry("user", record, number, parent.agent if parent else "User")
        if message.text:
            add(said, "p", "prose", shortened(message.text, _LONGEST_TEXT))
        for call in message.calls:
            self._add_call(said, call)
        if remarks := _remarks_on(message, record):
            add(said, "p", "faint small", " · ".join(remarks))

    def _add_call(self, said: Element, call: kernel.ToolCall) -> _Call:
        box = add(said, "details", "call", data_key=call.id)
        summary = add(box, "summary")
        add(summary, "code", text=call.name)
        brief, status = add(summary, "span", "task id faint", _brief(call)), add(summary, "span")
        shown = self._calls[call.id] = _Call(call, brief, status, add(box, "dl", "facts"))
        shown.stands(_UNDER_WAY)
        if call.arguments_json:
            shown.add_text("Arguments", arguments_of(call))
        return shown

    def _call(self, call: kernel.ToolCall, record: Record, number: int) -> _Call:
        """A call has no message here if that is on an earlier page, or if a workflow made it."""
        return self._calls.get(call.id) or self._add_call(
            self._entry("assistant", record, number), masked_call(call)
        )

    def _add_result(self, message: kernel.Message, record: Record, number: int) -> None:
        known = kernel.ToolCall(
            name=message.tool or "", id=message.call_id or "", arguments_json=""
        )
        call = self._call(known, record, number)
        del self._calls[known.id]
        call.stands(RESULTS[message.result or kernel.ResultKind.OK])
        images = f"\n[{counted(len(message.images), 'image')}]" if message.images else ""
        call.add_text("Result", message.text + images)

    def _link_child(self, call: _Call, child_id: str) -> None:
        if child := self._family.by_id.get(child_id):
            call.stands(standing_of(child, self._family))
            add(call.body, "dt", text="Sub-agent")
            href = address_of(self._family.root.key, child_id)
            add(add(call.body, "dd"), "a", text=f"Open the session of {child.agent}", href=href)

    def _add_ending(self, result: kernel.RunResult, record: Record, number: int) -> None:
        said = self._entry("run-end", record, number)
        line = add(said, "p")
        parts.add_badge(line, ending_of(result))
        reason = [f"reason: {result.cancel_reason}"] if result.cancel_reason else []
        add(line, "span", "faint small", " · ".join([*reason, spent(result.usage)]))
        if result.failure:
            add(said, "p", "prose failure", shortened(result.failure.message, _LONGEST_TEXT))
        self._speaker = result.speaker


def _speaker_before(stretch: Stretch) -> str:
    """Whom the runs on earlier pages have handed the conversation to."""
    first_run_id = stretch.records[stretch.session][0].run_id
    for earlier, run in pairwise(stretch.session.runs):
        if run.request.id == first_run_id and earlier.result:
            return earlier.result.speaker
    return ""


def _add_decision(call: _Call, settled: kernel.ApprovalSettled) -> None:
    call.stands(_UNDER_WAY)
    call.add_text("Decision", decision_text(settled))
    if settled.arguments_json is not None:
        edited = as_approved(call.call, settled)
        call.add_text("Edited to", arguments_of(edited))
        call.brief.text = f"edited to {_brief(edited)}"


def _news_in(seen: kernel.Observation) -> str | None:
    match seen:
        case kernel.WorkflowNodeFinished(result=node):
            failure = f" {node.failure.message}" if node.failure else ""
            return f"Node {node.name}: {node.status.replace('_', ' ')}.{failure}"
        case kernel.BudgetExceeded(budget=budget):
            return f"A limit was reached: {budget.replace('_', ' ')}."
    return None


def _brief(call: kernel.ToolCall) -> str:
    return safe_text(arguments_of(call, indent=None)[:_SUMMARY_CHARACTERS])


def _remarks_on(message: kernel.Message, record: Record) -> list[str]:
    remarks = ["cut short"] if message.incomplete else []
    if message.images:
        remarks.append(counted(len(message.images), "image"))
    if message.role == "assistant" and isinstance(record.event, kernel.ProviderResult):
        remarks += filter(None, [price_of(record.event)])
    return remarks
