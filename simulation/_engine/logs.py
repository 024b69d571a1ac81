"""Keeps the runtime's log out of the user's during a simulation, and reads it instead."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from greenroom.simulation._engine.world import World
from greenroom.supervision import ActorStopped


class _CrashDetector(logging.Handler):
    def __init__(self, world: World) -> None:
        super().__init__()
        self._world = world

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        # A supervisor reports an injected crash as ActorStopped.
        if record.name == "greenroom.supervision" and error and not isinstance(error, ActorStopped):
            self._world.broke("G7", f"{record.getMessage()}, with no fault: {error!r}", error)


@contextmanager
def watching_logs(world: World) -> Iterator[None]:
    """Thousands of runs would log thousands of injected failures."""
    logger, detector = logging.getLogger("greenroom"), _CrashDetector(world)
    handlers, propagate = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [detector], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
