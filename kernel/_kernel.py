"""The state machine."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from attrs import evolve, frozen

from greenroom.kernel._admission import fault_in_binding, fault_in_envelope, fault_in_event
from greenroom.kernel._loop import answers, runs, settings
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Config, Lifecycle, State
from greenroom.kernel._protocol import events
from greenroom.kernel._protocol.effects import CallProvider, Effect
from greenroom.kernel._protocol.envelope import Input, Step
from greenroom.kernel._protocol.faults import FaultCode, FaultError
from greenroom.kernel._values.budgets import Usage
from greenroom.kernel._values.history import History, Transcript
from greenroom.kernel._values.messages import Message

_COMMANDS: dict[type, Callable[[Draft, Any], None]] = {
    events.ConfigureRun: settings.configure,
    events.PreloadHistory: settings.preload,
    events.StartRun: runs.start,
    events.Resume: runs.resume,
    events.CompleteRun: runs.complete,
    events.CancelOperation: runs.cancel,
}


@frozen
class Checkpoint:
    """A kernel's state, which refers to its first `message_count` messages without holding them."""

    _state: State
    message_count: int

    @property
    def spans(self) -> tuple[range, ...]:
        """The positions of the messages that it refers to, in order."""
        return (range(self.message_count),)

    @property
    def step_seq(self) -> int:
        """The number of the last step that it covers."""
        return self._state.step_seq


class Kernel:
    """One session's decisions: an input goes in, effects and observations come out.

    It has no clock and does no I/O, and a step costs the same however long the conversation is.
    """

    __slots__ = ("_state", "_transcript")

    def __init__(self) -> None:
        self._state = State()
        self._transcript = Transcript()

    def step(self, input: Input) -> Step:
        """Apply an input. If it is refused, the step has a fault and nothing has changed."""
        state, event = self._state, input.event
        fault = (
            fault_in_envelope(input)
            or fault_in_binding(state, input)
            or fault_in_event(state, event)
        )
        if fault:
            return Step(input_event_id=input.event_id, step_seq=state.step_seq + 1, fault=fault)
        state.operation_id = input.operation_id
        state.step_seq += 1
        state.now_ms = max(state.now_ms, input.observed_at_ms)
        draft = Draft(state, self._transcript)
        _COMMANDS.get(type(event), answers.apply)(draft, event)
        runs.advance(draft)
        return Step(
            input_event_id=input.event_id,
            step_seq=state.step_seq,
            effects=tuple(draft.effects),
            observations=tuple(draft.observations),
        )

    def checkpoint(self) -> Checkpoint:
        """The state as it stands. Keep `history` beside it."""
        state = self._state.copy()
        for effect in state.pending.values():
            if isinstance(effect, CallProvider):
                state.pending[effect.id] = evolve(effect, messages=History())
        return Checkpoint(state, len(self._transcript.messages))

    @classmethod
    def restore(cls, checkpoint: Checkpoint, messages: Iterable[Message]) -> Self:
        """Rebuild a kernel. Raises `FaultError` unless `messages` are as many as it refers to."""
        kernel = cls()
        kernel._state = checkpoint._state.copy()
        kernel._transcript = Transcript(messages)
        found = len(kernel._transcript.messages)
        if found != checkpoint.message_count:
            message = f"the checkpoint refers to {checkpoint.message_count} messages, not {found}"
            raise FaultError(FaultCode.SNAPSHOT_INCOMPATIBLE, message)
        pending = kernel._state.pending
        for effect in pending.values():
            pending[effect.id] = kernel._with_prompt(effect)
        return kernel

    def _with_prompt(self, effect: Effect) -> Effect:
        if isinstance(effect, CallProvider):
            return evolve(effect, messages=self._transcript.view_of_first(effect.message_count))
        return effect

    @property
    def lifecycle(self) -> Lifecycle:
        """Where the session stands."""
        return self._state.lifecycle

    @property
    def step_seq(self) -> int:
        """The number of the last step; 0 before the first."""
        return self._state.step_seq

    @property
    def config(self) -> Config:
        """The settings in force."""
        return self._state.config

    @property
    def history(self) -> History:
        """The conversation. The results of an open turn join it when the turn closes."""
        return History(self._transcript)

    @property
    def pending(self) -> Mapping[str, Effect]:
        """The effects that await an answer, by id, oldest first."""
        return self._state.pending

    @property
    def run_id(self) -> str | None:
        """The id of the run in progress, if there is one."""
        return self._state.run.id if self._state.run else None

    @property
    def usage(self) -> Usage:
        """What the run in progress has used, with the children that have ended."""
        return self._state.run.usage if self._state.run else Usage()
