"""What the kernel is told when a job fails."""

import logging

from greenroom.actors._runs.live import LiveRun
from greenroom.effects._bridge.errors import CutShort, WrongLibrary
from greenroom.effects._models.errors import ModelError
from greenroom.kernel import Failure, FailureKind

_logger = logging.getLogger("greenroom.models")


def failure_of(error: BaseException, culprit: str, run: LiveRun) -> Failure:
    """An exception's text may hold anything, so only the host gets it: in the log, as the cause."""
    if isinstance(error, ModelError):
        return Failure(error.kind, str(error))
    _logger.error("%s failed", culprit, exc_info=error)
    run.cause = error
    if isinstance(error, WrongLibrary | CutShort):
        return Failure(FailureKind.INTERNAL, f"{culprit} failed: {error}")
    return Failure(FailureKind.INTERNAL, f"{culprit} raised {type(error).__name__}.")
