"""Turns the kernel's stored observations into the events that users see."""

from typing import Any

from attrs import evolve

from greenroom.actors._agents.roster import Roster
from greenroom.actors._approvals.requests import path_to, shown_arguments
from greenroom.actors._runs import events
from greenroom.actors._runs.outcome import outcome_of
from greenroom.effects._stores.records import Notice, RunRequest, approval_id_of, derived_id
from greenroom.kernel import (
    ApprovalSettled,
    Attachments,
    BudgetExceeded,
    ChildSpawned,
    EffectFailed,
    Message,
    MessageAdded,
    NodeResult,
    NodesRejected,
    Observation,
    RequestApproval,
    ResultKind,
    RunFinished,
    RunResult,
    ToolGated,
    WorkflowNodeFinished,
    WorkflowNodesSubmitted,
    WorkflowNodeStarted,
)
from greenroom.kernel._values.messages import parse_object
from greenroom.kernel._workflows.outputs import shown_result


def event_of(observation: Observation, id: int, run: RunRequest) -> events.Event | None:
    """The event for an observation, if it has one."""
    run_id = run.id
    match observation:
        case MessageAdded(message=message):
            return _event_of_message(message, id, run_id)
        case ToolGated(request=request):
            return _approval_requested(request, id, run)
        case ApprovalSettled(arguments_json=edit):
            return events.ApprovalDecided(
                id=id,
                run_id=run_id,
                request_id=approval_id_of(run_id, observation.effect_id),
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
        case WorkflowNodeStarted(node=node):
            return events.NodeStarted(id=id, run_id=run_id, node=node)
        case WorkflowNodeFinished(result=ended):
            return _node_finished(ended, id, run_id)
        case WorkflowNodesSubmitted(submitter=submitter, nodes=nodes):
            return events.NodesSubmitted(id=id, run_id=run_id, submitter=submitter, nodes=nodes)
        case NodesRejected(submitter=submitter, reason=reason):
            return events.NodesRejected(id=id, run_id=run_id, submitter=submitter, reason=reason)
        case BudgetExceeded(budget=budget):
            return events.LimitReached(id=id, run_id=run_id, limit=budget)
        case RunFinished(result=result):
            return run_ended(result, id, run)
        case EffectFailed():
            return None
        case _:
            return events.Observed(id=id, run_id=run_id, observation=observation)


def event_of_notice(notice: Notice, roster: Roster) -> events.FeedEvent:
    """The event for an entry of the feed."""
    subject, id, run = notice.subject, notice.number, notice.run
    if isinstance(subject, RequestApproval):
        return _approval_requested(subject, id, run)
    if isinstance(subject, RunResult):
        ended = run_ended(subject, id, run)
        return evolve(ended, outcome=ended.outcome._read_as(roster.output_type_of(run)))
    call = subject.call
    return events.CallInDoubt(
        **_place(id, run),
        doubt_id=subject.id,
        call_id=call.id,
        tool=call.name,
        arguments={} if call.secret else call.arguments,
        code=subject.code,
    )


def run_ended(result: RunResult, id: int, run: RunRequest) -> events.RunEnded:
    """The last event of a run."""
    return events.RunEnded(**_place(id, run), outcome=outcome_of(run.id, result))


def _approval_requested(
    request: RequestApproval, id: int, run: RunRequest
) -> events.ApprovalRequested:
    call = request.call
    return events.ApprovalRequested(
        **_place(id, evolve(run, path=path_to(request, run.path))),
        request_id=approval_id_of(run.id, request.id),
        call_id=call.id,
        tool=call.name,
        arguments={} if call.secret else shown_arguments(request),
        reason="" if call.secret else request.question.reason,
    )


def _node_finished(result: NodeResult, id: int, run_id: str) -> events.NodeFinished:
    return events.NodeFinished(
        id=id,
        run_id=run_id,
        node=result.name,
        status=result.status,
        text=shown_result(result) if result.has_output else "",
        error=result.failure.message if result.failure else None,
    )


def _place(id: int, run: RunRequest) -> dict[str, Any]:
    return {
        "id": id,
        "run_id": run.id,
        "session_id": run.session.id,
        "root_session_id": run.root.id,
        "tenant": run.root.tenant,
        "path": run.path,
    }


def _event_of_message(message: Message, id: int, run_id: str) -> events.Event | None:
    if message.role == "user" and message.code == "reply_rejected":
        return events.ReplyRejected(id=id, run_id=run_id, reason=message.text)
    if message.role == "user":
        return (
            None if message.code else events.RunStarted(id=id, run_id=run_id, prompt=message.text)
        )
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
