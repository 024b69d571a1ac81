"""G5: restoring a session gives its live state exactly."""

from greenroom.effects._models.model import ModelRequest
from greenroom.effects._stores.writes import Append
from greenroom.kernel import CallProvider, Checkpoint, FaultError, Input, Kernel
from greenroom.kernel._codec import decode, encode
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import RunFacts

_SHORT_HISTORY = 100


def _is_sampled(kernel: Kernel) -> bool:
    """Restoring costs a pass over the history. Every seventh step meets both halves of a turn."""
    return kernel.step_seq % 7 == 0 and len(kernel.history) <= _SHORT_HISTORY


class Restoration(Check):
    """Replays each journal in a kernel that is often restored from a checkpoint on the way."""

    name = "G5"

    def appended(self, append: Append) -> None:
        session = append.session
        if session not in self.facts.replayed:
            self.facts.replayed[session] = Kernel()
        kernel = self.facts.replayed[session]
        for record in append.records:
            replay = Input(
                operation_id=session.id,
                event_id=str(record.step_seq),
                event=record.event,
                observed_at_ms=record.at_ms,
            )
            step = kernel.step(replay)
            if (step.step_seq, step.observations) != (record.step_seq, record.observations):
                raise Broken(f"Step {record.step_seq} of {session} does not replay as it ran.")
        if append.checkpoint is None and not _is_sampled(kernel):
            return
        state = kernel.checkpoint()
        if append.checkpoint and decode(encode(append.checkpoint), Checkpoint) != state:
            raise Broken(f"The checkpoint of {session} is not what its journal leads to.")
        try:
            restored = self.facts.replayed[session] = Kernel.restore(state, kernel.history)
        except FaultError as error:
            raise Broken(f"{session} cannot be restored: {error}") from None
        if restored.pending != kernel.pending or restored.checkpoint() != state:
            raise Broken(f"Restoring {session} changes its state.")

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        kernel = self.facts.replayed.get(run.request.session)
        effect = kernel.pending.get(request.effect_id) if kernel else None
        if isinstance(effect, CallProvider) and effect.messages != request.messages:
            raise Broken(f"The prompt of {run} is not its stored history.")
