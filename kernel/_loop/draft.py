"""The step that is being decided."""

from greenroom.kernel._loop.state import RunState, State
from greenroom.kernel._protocol.effects import Effect
from greenroom.kernel._protocol.observations import MessageAdded, Observation
from greenroom.kernel._values.history import Transcript
from greenroom.kernel._values.messages import Message


class Draft:
    """What every rule of the loop works on: the state, and what this step has to say so far."""

    __slots__ = ("effects", "observations", "state", "transcript")

    def __init__(self, state: State, transcript: Transcript) -> None:
        self.state = state
        self.transcript = transcript
        self.effects: list[Effect] = []
        self.observations: list[Observation] = []

    @property
    def run(self) -> RunState:
        """The run in progress, for rules that admission lets through only during one."""
        run = self.state.run
        assert run is not None
        return run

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
        self.observe(MessageAdded(position=len(self.transcript.messages), message=message))
        self.transcript.append(message)
