"""What counts as a crash, and where crashes are reported."""

import logging
from collections.abc import Awaitable, Callable

import trio

from greenroom.supervision._errors import ActorStopped

logger = logging.getLogger("greenroom.supervision")
logger.addHandler(logging.NullHandler())


async def catch_crash(
    name: str, run: Callable[[], Awaitable[object]], scope: trio.CancelScope
) -> Exception | None:
    """Await `run()` in `scope`. Log and return its crash, or return None if there was none.

    Only an `Exception` is a crash: cancellation from outside `scope`, KeyboardInterrupt and
    SystemExit propagate.
    """
    try:
        with scope:
            await run()
    except Exception as crash:
        logger.exception("%r crashed", name)
        return crash
    except BaseExceptionGroup as group:
        # A crash that travels with a cancellation must not reach the siblings' nursery.
        crashes, rest = group.split(Exception)
        if crashes is None or rest is None:
            raise
        logger.error("%r crashed", name, exc_info=crashes)
        raise rest from None
    return None


def crash_from_kill(name: str) -> Exception:
    """Log that an actor was killed, and return the crash that stands for it."""
    logger.error("%r was killed", name)
    return ActorStopped(f"{name!r} was killed.")
