"""The step that is being decided."""

from greenroom.kernel._context.state_turn import Note
from greenroom.kernel._governance.protocol import ControlRequestRejected
from greenroom.kernel._loop.state import Ending, RunState, State
from greenroom.kernel._protocol.effects import Effect
from greenroom.kernel._protocol.observations import EffectFailed, MessageAdded, Observation
from greenroom.kernel._values.endings import Failure, Termination
from greenroom.kernel._values.history import Transcript
from greenroom.kernel._values.messages import Message


class Draft:
    """What every rule of the loop works on: the state, and what this step has to say so far.

    If it `is_stopping`, the host has stopped its work, and nothing that is asked now will be done.
    """

    __slots__ = ("effects", "is_stopping", "observations", "run", "state", "transcript")

    run: RunState
    """The run in progress, for rules that admission lets through only during one."""

    def __init__(self, state: State, transcript: Transcript) -> None:
        self.state = state
        self.transcript = transcript
        self.is_stopping = False
        self.effects: list[Effect] = []
        self.observations: list[Observation] = []
        if state.run is not None:
            self.run = state.run

    def begin_run(self, run: RunState) -> None:
        """Make `run` the one in progress."""
        self.run = self.state.run = run

    def end_run(self) -> None:
        """Leave the session with no run."""
        self.state.run = None
        del self.run

    def next_effect_id(self) -> str:
        """The id of the next effect of this step."""
        return f"{self.state.operation_id}:step:{self.state.step_seq}:effect:{len(self.effects)}"

    def ask(self, effect: Effect) -> None:
        """Emit an effect and await its answer."""
        self.effects.append(effect)
        self.state.pending[effect.id] = effect

    def observe(self, observation: Observation) -> None:
        """Report something."""
        self.observations.append(observation)

    def add_message(self, message: Message) -> None:
        """Append a message to the conversation and report it."""
        self.observe(MessageAdded(position=self.transcript.count, message=message))
        self.transcript.append(message)

    def note(self, text: str, *, lasting: bool = False) -> None:
        """Tell the model something, once, in the state turn of its next prompt."""
        self.state.notes += (Note(text, lasting),)

    def reject(self, request: str, reason: str) -> None:
        """Report that a command of this kind could not be carried out."""
        self.observe(ControlRequestRejected(request=request, reason=reason))

    def may_retry(self, effect_id: str, failure: Failure) -> bool:
        """Report that the host failed at an effect. If it has done so too often, end the run."""
        self.observe(EffectFailed(effect_id=effect_id, failure=failure))
        self.run.host_failures += 1
        if self.run.host_failures > self.state.config.host_effect_retry_attempts:
            self.run.ending = Ending(Termination.ERROR, failure)
        return self.run.ending is None
