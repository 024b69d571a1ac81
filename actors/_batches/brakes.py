"""Which endings stop a batch, and which leave their item to be run again."""

from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._models.errors import ModelError
from greenroom.kernel import CancelReason, FailureKind, Termination

# Some providers report a spent daily quota as a rate limit. One that lasts so long is taken for it.
_RATE_LIMITS_IN_A_ROW = 10


def is_final(outcome: Outcome, *, retry_failed: bool) -> bool:
    """Whether an earlier pass has settled the item."""
    if outcome.termination is Termination.COMPLETED:
        return True
    return not (retry_failed or was_interrupted(outcome))


def was_interrupted(outcome: Outcome) -> bool:
    """Whether it ended through no fault of the item's."""
    if outcome.cancel_reason is CancelReason.DEADLINE:
        return not outcome.usage.model_calls  # All its time went in waiting for funds or a permit.
    was_shut_out = _kind_of(outcome) in (FailureKind.AUTH, FailureKind.RATE_LIMIT)
    return was_shut_out or outcome.cancel_reason is not None


class Brakes:
    """Notices when the items that follow would all fail in the same way."""

    def __init__(self) -> None:
        self._rate_limits = 0

    def check(self, outcome: Outcome) -> ModelError | None:
        """The error with which the batch must stop after this outcome, if it must."""
        kind = _kind_of(outcome)
        self._rate_limits = self._rate_limits + 1 if kind is FailureKind.RATE_LIMIT else 0
        if kind is not FailureKind.AUTH and self._rate_limits < _RATE_LIMITS_IN_A_ROW:
            return None
        assert kind is not None
        return ModelError(
            "The batch has stopped, because the provider refuses its key or its quota is spent. "
            f"Put that right, and run it again under the same name. {outcome.error}",
            kind=kind,
        )


def _kind_of(outcome: Outcome) -> FailureKind | None:
    return outcome.error.kind if isinstance(outcome.error, ModelError) else None
