"""Which inputs a kernel takes. The first check that fails names the fault."""

from collections.abc import Callable
from typing import Any

from greenroom.kernel._context.protocol import SpoolResult
from greenroom.kernel._context.task import Task
from greenroom.kernel._loop import answers, settings, workflows
from greenroom.kernel._loop.state import Lifecycle, State
from greenroom.kernel._memory import validation
from greenroom.kernel._memory.protocol import MemoryQueryResult, QueryMemory, SearchMemory
from greenroom.kernel._protocol import events
from greenroom.kernel._protocol.envelope import PROTOCOL_VERSION, Input
from greenroom.kernel._protocol.faults import Fault, FaultCode

_ALWAYS_ALLOWED = events.ConfigureRun | events.Command


def fault_in_envelope(input: Input) -> Fault | None:
    """What is wrong with an input, whatever the state."""
    if input.version != PROTOCOL_VERSION:
        message = f"the input has version {input.version}; this kernel speaks {PROTOCOL_VERSION}"
        return Fault(FaultCode.VERSION_MISMATCH, message)
    if not input.operation_id or not input.event_id:
        return Fault(FaultCode.INVALID_CONFIG, "operation_id and event_id must not be empty")
    return None


def fault_in_binding(state: State, input: Input) -> Fault | None:
    """Whether the input is meant for another session than the first accepted one was."""
    if state.operation_id is not None and state.operation_id != input.operation_id:
        message = f"this kernel is session {state.operation_id!r}, not {input.operation_id!r}"
        return Fault(FaultCode.OPERATION_MISMATCH, message)
    return None


def fault_in_event(state: State, event: events.Event) -> Fault | None:
    """Why the event cannot happen now, if it cannot."""
    if isinstance(event, events.Answer) and (state.run or event.effect_id in state.pending):
        if flaw := _flaw_in_answer(state, event):
            return Fault(FaultCode.UNEXPECTED_EFFECT_RESULT, flaw)
    elif not _lifecycle_allows(state, event):
        message = f"{event.kind} is not allowed while the session is {state.lifecycle}"
        return Fault(FaultCode.INVALID_LIFECYCLE, message)
    flaw = _flaw_in(event)
    return Fault(FaultCode.INVALID_CONFIG, flaw) if flaw else None


def _lifecycle_allows(state: State, event: events.Event) -> bool:
    in_run = state.run is not None
    if isinstance(event, events.Answer):
        return in_run
    if isinstance(event, _ALWAYS_ALLOWED):
        return True
    match event:
        case events.StartRun():
            return not in_run
        case events.Resume():
            return state.lifecycle is Lifecycle.CONFIGURED
        case events.CompleteRun():
            return in_run
        case events.CancelOperation():
            return in_run or state.last_termination is None
    raise TypeError(f"{event!r} is not a kernel event")


def _flaw_in_answer(state: State, answer: events.Answer) -> str | None:
    if not answers.is_awaited(state, answer):
        return f"no effect {answer.effect_id!r} awaits {answer.kind}"
    effect = state.pending[answer.effect_id]
    if type(answer) is MemoryQueryResult and type(effect) is SearchMemory:
        return validation.flaw_in_hits(answer.hits, effect.query)
    if type(answer) is SpoolResult and not (answer.spool_ref or answer.failure):
        return "a spool result needs a spool_ref or a failure"
    return None


def _flaw_in(event: events.Event) -> str | None:
    check = _CHECKS.get(type(event))
    return check(event) if check else None


def _flaw_in_criteria(event: events.StartRun) -> str | None:
    try:
        _ = event.criteria and Task(criteria=event.criteria)
    except ValueError as error:
        return str(error)
    return None


def _flaw_in_outcomes(event: events.CancelOperation | events.PreemptResult) -> str | None:
    if not all(outcome.effect_id for outcome in event.outcomes):
        return "an outcome has an empty effect id"
    return next(filter(None, map(_flaw_in, event.outcomes)), None)


def _flaw_in_command(event: events.ToolResult) -> str | None:
    """A bad query is the model's to mend, so it becomes the call's result."""
    command = event.command
    return None if command is None or isinstance(command, QueryMemory) else _flaw_in(command)


_CHECKS: dict[type, Callable[[Any], str | None]] = {
    events.ConfigureRun: settings.flaw_in_config,
    events.HandedOver: lambda event: settings.flaw_in_config(event.settings),
    events.PreloadHistory: lambda event: settings.flaw_in_preload(event.messages),
    events.AddHistoryMessage: lambda event: settings.flaw_in_preload((event.message,)),
    events.StartRun: _flaw_in_criteria,
    events.LoadWorkflow: lambda event: _flaw_in_criteria(event) or workflows.flaw_in(event),
    events.CancelOperation: _flaw_in_outcomes,
    events.PreemptResult: _flaw_in_outcomes,
    events.ToolResult: _flaw_in_command,
    QueryMemory: lambda event: validation.flaw_in_query(event.query),
}
