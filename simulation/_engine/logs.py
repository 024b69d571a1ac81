"""Keeps the runtime's log out of the user's during a simulation, and reads it instead."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from greenroom.simulation._engine.world import World
from greenroom.supervision import ActorStopped


class CrashDetector(logging.Handler):
    """An actor that crashes with no fault breaks G7."""

    def __init__(self, world: World) -> None:
        super().__init__()
        self._world = world

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        # A supervisor reports an injected crash as ActorStopped.
        if record.name == "greenroom.supervision" and error and not isinstance(error, ActorStopped):
            self._world.broke("G7", f"{record.getMessage()}, with no fault: {error!r}", error)


@contextmanager
def diverting_the_log(handler: logging.Handler) -> Iterator[None]:
    """Thousands of runs would log thousands of injected failures."""
    logger = logging.getLogger("greenroom")
    handlers, propagate = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
