"""The state machine."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from attrs import evolve

from greenroom.kernel._admission import fault_in_binding, fault_in_envelope, fault_in_event
from greenroom.kernel._checkpoint import Checkpoint, checkpoint_of, transcript_of
from greenroom.kernel._governance.capabilities import SkillSpec
from greenroom.kernel._loop import answers, commands, runs, settings
from greenroom.kernel._loop.context import spooling
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import offers
from greenroom.kernel._loop.state import Config, Lifecycle, State
from greenroom.kernel._protocol import events
from greenroom.kernel._protocol.effects import CallProvider, Effect
from greenroom.kernel._protocol.envelope import Input, Step
from greenroom.kernel._values.budgets import Usage
from greenroom.kernel._values.history import History, Transcript
from greenroom.kernel._values.messages import Message
from greenroom.kernel._values.tools import ToolSpec

_COMMANDS: dict[type, Callable[[Draft, Any], None]] = {
    events.ConfigureRun: settings.configure,
    **commands.RULES,
    events.StartRun: runs.start,
    events.LoadWorkflow: runs.load_workflow,
    events.Resume: runs.resume,
    events.CompleteRun: runs.complete,
    events.CancelOperation: runs.cancel,
}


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
        self._transcript = draft.transcript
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
        return checkpoint_of(state, self._transcript)

    @classmethod
    def restore(cls, checkpoint: Checkpoint, messages: Iterable[Message]) -> Self:
        """Rebuild a kernel from its `history` at the time, or from the messages at `spans`.

        Raises `FaultError` if they are not as many as either.
        """
        kernel = cls()
        kernel._state = checkpoint._state.copy()
        kernel._transcript = transcript_of(checkpoint, list(messages))
        pending = kernel._state.pending
        for effect in pending.values():
            pending[effect.id] = kernel._with_prompt(effect)
        return kernel

    def _with_prompt(self, effect: Effect) -> Effect:
        if isinstance(effect, CallProvider):
            view = self._transcript.view_before(effect.message_count, effect.state_turn)
            return evolve(effect, messages=view)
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
        """The conversation, as compaction has left it. Results join it when their turn closes."""
        return History(self._transcript)

    @property
    def message_count(self) -> int:
        """How long the whole conversation is. `MessageAdded` has reported each message in full."""
        return self._transcript.count

    @property
    def speaker(self) -> str:
        """The agent that a handoff last gave the conversation to, or "" if none has."""
        return self._state.speaker

    def tool(self, name: str) -> ToolSpec | None:
        """The tool of this name, whether or not it is offered now."""
        return offers.known_tool(self._state, name)

    @property
    def skills(self) -> list[SkillSpec]:
        """Those that may be activated now."""
        return offers.catalogue(self._state)

    @property
    def readable(self) -> range:
        """The positions of the messages that `read_result` may read."""
        return range(self._state.context.readable_from, self._transcript.count)

    @property
    def result_cap(self) -> int:
        """The most bytes of one result that a model is shown."""
        return spooling.result_cap(self._state)

    @property
    def pending(self) -> Mapping[str, Effect]:
        """The effects that await an answer, by id, oldest first."""
        return self._state.pending

    @property
    def run_id(self) -> str | None:
        """The id of the run in progress, if there is one."""
        return self._state.run.id if self._state.run else None

    @property
    def workflow_size(self) -> int:
        """How many nodes and items the run in progress has, and so how dear a checkpoint is."""
        run = self._state.run
        return run.workflow.size if run and run.workflow else 0

    @property
    def workflow_needs(self) -> set[str]:
        """The agents and functions that the run's unfinished nodes name."""
        run = self._state.run
        return run.workflow.names_needed() if run and run.workflow else set()

    @property
    def usage(self) -> Usage:
        """What the run in progress has used, with the children that have ended."""
        return self._state.run.usage if self._state.run else Usage()
