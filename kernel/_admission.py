"""Which inputs a kernel takes. The first check that fails names the fault."""

from greenroom.kernel._loop import answers, settings
from greenroom.kernel._loop.state import Lifecycle, State
from greenroom.kernel._protocol import events
from greenroom.kernel._protocol.envelope import PROTOCOL_VERSION, Input
from greenroom.kernel._protocol.faults import Fault, FaultCode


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
    if not _lifecycle_allows(state, event):
        message = f"{event.kind} is not allowed while the session is {state.lifecycle}"
        return Fault(FaultCode.INVALID_LIFECYCLE, message)
    if isinstance(event, events.Answer):
        if answers.is_awaited(state, event):
            return None
        message = f"no effect {event.effect_id!r} awaits {event.kind}"
        return Fault(FaultCode.UNEXPECTED_EFFECT_RESULT, message)
    flaw = _flaw_in(event)
    return Fault(FaultCode.INVALID_CONFIG, flaw) if flaw else None


def _lifecycle_allows(state: State, event: events.Event) -> bool:
    in_run = state.run is not None
    if isinstance(event, events.Answer):
        return in_run
    match event:
        case events.ConfigureRun() | events.PreloadHistory():
            return True
        case events.StartRun():
            return not in_run
        case events.Resume():
            return state.lifecycle is Lifecycle.CONFIGURED
        case events.CompleteRun():
            return in_run
        case events.CancelOperation():
            return in_run or state.last_termination is None
    raise TypeError(f"{event!r} is not a kernel event")


def _flaw_in(event: events.Event) -> str | None:
    match event:
        case events.ConfigureRun():
            return settings.flaw_in_config(event)
        case events.PreloadHistory():
            return settings.flaw_in_preload(event)
        case events.CancelOperation() if not all(o.effect_id for o in event.outcomes):
            return "an outcome has an empty effect id"
    return None
