"""The replay windows, which let a host send an input twice."""

from typing import TypeVar

from attrs import Factory, define, frozen

from greenroom.kernel._loop.state import Config
from greenroom.kernel._protocol.envelope import Input, Step
from greenroom.kernel._protocol.events import Answer, CancelOperation, StartRun
from greenroom.kernel._protocol.faults import Fault, FaultCode

T = TypeVar("T")


@frozen
class Remembered:
    """An accepted input and its step. A prompt in the step is a view, so it costs nothing."""

    input: Input
    step: Step


@define
class ReplayWindows:
    """The latest inputs by event id, the latest answers by effect id, and the run's cancel."""

    by_event: dict[str, Remembered] = Factory(dict)
    by_effect: dict[str, Remembered] = Factory(dict)
    cancel: Remembered | None = None
    accepted_inputs: int = 0

    def same_id(self, input: Input) -> Step | Fault | None:
        """The step of an identical resend, or the fault of a reused event id."""
        known = self.by_event.get(input.event_id)
        if known is None:
            return None
        if known.input == input:
            return known.step
        message = f"event id {input.event_id!r} was used for another input"
        return Fault(FaultCode.DUPLICATE_EVENT_CONFLICT, message)

    def same_meaning(self, input: Input) -> Step | Fault | None:
        """The step of a cancel or an answer that came before under another event id."""
        event = input.event
        if isinstance(event, CancelOperation):
            known = self.cancel
            conflict = Fault(FaultCode.DUPLICATE_EVENT_CONFLICT, "another cancel came first")
        elif isinstance(event, Answer):
            known = self.by_effect.get(event.effect_id)
            conflict = Fault(FaultCode.UNEXPECTED_EFFECT_RESULT, "another answer came first")
        else:
            return None
        if known is None:
            return None
        return known.step if known.input.event == event else conflict

    def remember(self, input: Input, step: Step, config: Config) -> None:
        """Add an accepted input, forgetting the oldest beyond each window's capacity."""
        remembered = Remembered(input, step)
        self.accepted_inputs += 1
        self.by_event[input.event_id] = remembered
        if isinstance(input.event, Answer):
            self.by_effect.setdefault(input.event.effect_id, remembered)
        elif isinstance(input.event, CancelOperation):
            self.cancel = remembered
        elif isinstance(input.event, StartRun):
            self.cancel = None
        _trim(self.by_event, config.event_replay_capacity)
        _trim(self.by_effect, config.completed_effect_replay_capacity)


def _trim(window: dict[str, T], capacity: int) -> None:
    while len(window) > capacity:
        del window[next(iter(window))]
