"""Sessions, requests and doubts as a person reads them."""

from collections import deque
from collections.abc import Iterable, Iterator

from greenroom import ApprovalRequest, DoubtfulCall, Message, SessionInfo, Usage
from greenroom._cli.stores.journal import Remark
from greenroom._cli.stores.output import compact, moment, named, quoted
from greenroom._cli.stores.portrait import Portrait, RunSummary


def story_of(portrait: Portrait) -> Iterator[str]:
    """The lines of `greenroom show`."""
    root = portrait.root
    part = "" if portrait.id == root.id else f", of a sub-agent of {root.id}"
    yield f"Session {named(root.tenant, portrait.id)}{part}: {root.state}{waking(root)}"
    yield f"Last active {moment(root.updated_at)}. Ended runs used {_usage(portrait.usage)}."
    yield from _section("Conversation", [_conversation(portrait.messages, portrait.remarks)])
    yield from _section("Signals that no run has taken", [portrait.unread_signals])
    yield from _section("Runs", map(_run, portrait.runs))
    yield from _section("Children", map(_run, portrait.children))
    yield from _section("Open approvals", map(lines_of_request, portrait.approvals))
    yield from _section("Calls in doubt", map(lines_of_doubt, portrait.doubts))


def waking(info: SessionInfo) -> str:
    """When a session that waits will go on by itself, if it will."""
    return f" (wakes {moment(info.wakes_at)})" if info.wakes_at else ""


def lines_of_request(request: ApprovalRequest) -> Iterator[str]:
    """All that an approver should know."""
    yield request.id
    yield f"  {' > '.join(request.path)} asks to call {request.tool} {compact(request.arguments)}"
    if effect := request.effect:
        reach = f"{effect.risk} risk, sandbox {effect.sandbox}, network {effect.network}"
        yield f"  Effect: {effect.description} ({reach})"
    if request.reason:
        yield f"  Reason: {request.reason}"
    terms = [
        f"Session {named(request.tenant, request.root_session_id)}",
        f"asked {moment(request.requested_at)}",
        f"expires {moment(request.expires_at)}" if request.expires_at else "",
        f"needs --level {request.level}" if request.level else "",
        "a dry run" if request.dry_run else "",
    ]
    yield f"  {', '.join(filter(None, terms))}"


def lines_of_doubt(call: DoubtfulCall) -> Iterator[str]:
    """What it takes to find out whether a call took effect."""
    yield call.id
    yield f"  {' > '.join(call.path)} had started {call.tool} {compact(call.arguments)}"
    session = named(call.tenant, call.root_session_id)
    yield f"  Session {session}, cut short {moment(call.noted_at)} ({call.code})"


def _section(title: str, items: Iterable[Iterable[str]]) -> list[str]:
    lines = [f"  {line}" for item in items for line in item]
    return ["", title, *lines] if lines else []


def _conversation(messages: list[Message], remarks: list[Remark]) -> Iterator[str]:
    turn, unshown = 0, deque(remarks)
    for position, message in enumerate(messages):
        while unshown and unshown[0].after_messages <= position:
            yield _remark(unshown.popleft())
        turn += message.role == "assistant"
        yield from _message(message, turn)
    yield from map(_remark, unshown)


def _message(message: Message, turn: int) -> Iterator[str]:
    if message.role == "assistant":
        yield f"assistant, turn {turn}{', cut short' * message.incomplete}"
    elif message.role == "tool":
        yield f"result of {message.tool}: {message.result}"
    else:
        yield f"note: {message.code}" if message.code else "user"
    yield from quoted(message.text)
    yield from (f"  calls {call.name} {call.arguments_json}" for call in message.calls)
    if message.images:
        yield f"  images: {len(message.images)}"


def _remark(remark: Remark) -> str:
    return f"* {moment(remark.at)}  {remark.text}"


def _run(run: RunSummary) -> Iterator[str]:
    ending = run.termination or "unfinished"
    yield f"{run.id}  {' > '.join(run.path)}  {moment(run.created_at)}  {ending}"
    if run.parent_id:
        yield f"  Session {run.session_id}"
    if run.usage:
        yield f"  Used {_usage(run.usage)}"
    yield from quoted(run.error or "")


def _usage(usage: Usage) -> str:
    calls = f"{usage.model_calls:,} model and {usage.tool_calls:,} tool calls"
    tokens = f"{usage.input_tokens:,} input and {usage.output_tokens:,} output tokens"
    return f"{calls}, {tokens}" + ("" if usage.cost is None else f", at a cost of {usage.cost:g}")
