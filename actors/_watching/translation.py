"""Turns the kernel's stored observations into the events that users see."""

from attrs import evolve

from greenroom.actors._approvals.requests import shown_arguments
from greenroom.actors._runs import events
from greenroom.actors._runs.outcome import outcome_of
from greenroom.effects._stores.records import derived_id
from greenroom.kernel import (
    ApprovalSettled,
    Attachments,
    BudgetExceeded,
    ChildSpawned,
    EffectFailed,
    Message,
    MessageAdded,
    Observation,
    ResultKind,
    RunFinished,
    ToolGated,
)
from greenroom.kernel._values.messages import parse_object


def event_of(observation: Observation, id: int, run_id: str) -> events.Event | None:
    """The event for an observation, if it has one."""
    match observation:
        case MessageAdded(message=message):
            return _event_of_message(message, id, run_id)
        case ToolGated(request=request):
            return events.ApprovalRequested(
                id=id,
                run_id=run_id,
                request_id=derived_id("approval", run_id, request.id),
                call_id=request.call.id,
                tool=request.call.name,
                arguments={} if request.call.secret else shown_arguments(request),
                reason="" if request.call.secret else request.question.reason,
            )
        case ApprovalSettled(arguments_json=edit):
            return events.ApprovalDecided(
                id=id,
                run_id=run_id,
                request_id=derived_id("approval", run_id, observation.effect_id),
                verdict=observation.verdict,
                by=observation.by,
                reason=observation.reason,
                arguments=None if edit is None or observation.secret else parse_object(edit),
            )
        case ChildSpawned(spawn=spawn):
            return events.ChildRequested(
                id=id,
                run_id=run_id,
                call_id=spawn.call.id,
                tool=spawn.call.name,
                child_id=derived_id("run", run_id, spawn.id),
            )
        case BudgetExceeded(budget=budget):
            return events.LimitReached(id=id, run_id=run_id, budget=budget)
        case RunFinished(result=result):
            return events.RunEnded(id=id, run_id=run_id, outcome=outcome_of(run_id, result))
        case EffectFailed():
            return None


def _event_of_message(message: Message, id: int, run_id: str) -> events.Event:
    if message.role == "user" and message.code is not None:
        return events.ReplyRejected(id=id, run_id=run_id, reason=message.text)
    if message.role == "user":
        return events.RunStarted(id=id, run_id=run_id, prompt=message.text)
    if message.role == "assistant":
        return events.Replied(
            id=id,
            run_id=run_id,
            reply=message.text,
            calls=tuple(evolve(c, arguments_json="{}") if c.secret else c for c in message.calls),
            incomplete=message.incomplete,
        )
    attachments = Attachments() if message.secret else message.attachments or Attachments()
    return events.ToolFinished(
        id=id,
        run_id=run_id,
        call_id=message.call_id or "",
        tool=message.tool or "",
        result=message.result or ResultKind.OK,
        output=events.HIDDEN if message.secret else message.text,
        code=message.code,
        display=attachments.display,
        artifacts=attachments.artifacts,
        metadata=parse_object(attachments.metadata_json) or {},
    )
