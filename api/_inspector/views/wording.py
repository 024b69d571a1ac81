"""How figures, values and states are put."""

import json
import re
import unicodedata

from attrs import frozen

from greenroom._inspector.reading.family import Family, Node, RunState
from greenroom.kernel import (
    ApprovalSettled,
    CallProvider,
    ExecuteTool,
    ProviderResult,
    RequestApproval,
    ResultKind,
    RunResult,
    SetTimer,
    SpawnChild,
    Termination,
    ToolCall,
    Usage,
)
from greenroom.kernel._values.messages import parse_object

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]")
_UNSEEN_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")


@frozen
class Standing:
    """A few `words` for where something stands, and the `tone` in which they are shown."""

    words: str
    tone: str


SESSION_STATES = {
    "running": Standing("running", "busy"),
    "waiting": Standing("waiting", "held"),
    "stopped": Standing("stopped", "bad"),
    "finished": Standing("finished", "quiet"),
    "incomplete": Standing("incomplete", "bad"),
}
RESULTS = {
    ResultKind.OK: Standing("ok", "good"),
    ResultKind.FAILED: Standing("failed", "bad"),
    ResultKind.DENIED: Standing("denied", "bad"),
    ResultKind.NOT_STARTED: Standing("not started", "halted"),
    ResultKind.IN_DOUBT: Standing("in doubt", "halted"),
}


def ending_of(result: RunResult) -> Standing:
    """How a run ended."""
    if result.termination is Termination.USER_ABORT:
        return Standing("cancelled", "halted")
    tone = "good" if result.termination is Termination.COMPLETED else "bad"
    return Standing(result.termination.replace("_", " "), tone)


def standing_of_run(run: RunState, family: Family) -> Standing:
    """How it ended, or what it is doing."""
    if run.result:
        return ending_of(run.result)
    if run.is_cancelling:
        return Standing("cancelling", "halted")
    if any(each.request.run_id == run.request.id for each in family.glance.questions):
        return Standing("needs approval", "held")
    if family.glance.info.state == "stopped":
        return SESSION_STATES["stopped"]
    match next((each for each in run.pending if not isinstance(each, RequestApproval)), None):
        case CallProvider():
            return Standing("asking the model", "busy")
        case ExecuteTool(call=call):
            return Standing(f"calling {call.name}", "busy")
        case SpawnChild():
            return Standing("awaiting sub-agents", "quiet")
        case SetTimer():
            return Standing("sleeping", "held")
    return SESSION_STATES["running"] if run.pending else Standing("queued", "quiet")


def standing_of(node: Node, family: Family) -> Standing:
    """That of a session's run in progress, or else of its last."""
    runs = node.unfinished[:1] or node.runs[-1:]
    return standing_of_run(runs[0], family) if runs else Standing("no runs", "quiet")


def path_text(path: tuple[str, ...]) -> str:
    """The agents from a root down to one of its descendants."""
    return " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ".join(path)


def money(cost: float | None) -> str:
    """Prices have no currency, and a call may cost a tiny part of a unit."""
    if cost is None:
        return "\N{EN DASH}"
    return f"{cost:,.{2 if cost >= 1 else 4 if cost >= 0.001 or not cost else 6}f}"


def counted(number: int, noun: str) -> str:
    """As in `1 run` and `2,000 runs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def spent(usage: Usage) -> str:
    """Tokens, and their cost if that is known."""
    tokens = counted(usage.tokens, "token")
    return tokens if usage.cost is None else f"{tokens} · cost {money(usage.cost)}"


def price_of(answer: ProviderResult) -> str:
    """The tokens of one model call as its provider counted them, and their cost."""
    counts = {"in": answer.reply.input_tokens, "out": answer.reply.output_tokens}
    figures = [f"{count:,} {way}" for way, count in counts.items() if count is not None]
    if answer.cost is not None:
        figures.append(f"cost {money(answer.cost)}")
    return " · ".join(figures)


def decision_text(settled: ApprovalSettled) -> str:
    """As in `Approved with an edit by ana`."""
    edit = " with an edit" if settled.arguments_json is not None else ""
    by = f" by {settled.by}" if settled.by else ""
    reason = f": {settled.reason}" if settled.reason else ""
    return f"{settled.verdict.capitalize()}{edit}{by}{reason}"


def json_text(value: object, *, indent: int | None = 2) -> str:
    """JSON that reads back the same, and in which no character can hide from an approver."""
    return _BEYOND_ASCII.sub(_escaped, json.dumps(value, indent=indent, ensure_ascii=False))


def arguments_of(call: ToolCall, *, indent: int | None = 2) -> str:
    """What a model wrote, which need not be JSON. Mask the call first."""
    arguments = parse_object(call.arguments_json)
    try:
        return call.arguments_json if arguments is None else json_text(arguments, indent=indent)
    except RecursionError:
        return call.arguments_json


def shortened(text: str, characters: int) -> str:
    """The start of `text`, and how much more there is."""
    more = len(text) - characters
    return text if more <= 0 else f"{text[:characters]}… and {counted(more, 'more character')}"


def _escaped(match: re.Match[str]) -> str:
    is_unseen = unicodedata.category(match[0]) in _UNSEEN_CATEGORIES
    return json.dumps(match[0])[1:-1] if is_unseen else match[0]
