"""When a model is asked again, whether by a run or for a recording."""

from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model
from greenroom.kernel import FailureKind

_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30.0
_LONGEST_RETRY_AFTER_SECONDS = 300.0


def pause_after(error: ModelError, attempt: int) -> float | None:
    """The seconds to wait after this attempt, counted from 0. None if waiting is of no use."""
    if not error.transient:
        return None
    if error.retry_after is None:
        return min(_FIRST_BACKOFF_SECONDS * 2.0 ** min(attempt, 16), _LONGEST_BACKOFF_SECONDS)
    if error.retry_after <= _LONGEST_RETRY_AFTER_SECONDS:
        return max(0.0, error.retry_after)
    return None


def timeout_of(model: Model) -> ModelError:
    """The failure of an attempt that has outlasted the model's `timeout`."""
    message = f"{model.name} did not answer within its timeout of {model.timeout:g} seconds."
    return ModelError(message, kind=FailureKind.TIMEOUT)
