"""Ends a coroutine that is not going to be run to its end."""

from collections.abc import Coroutine
from typing import Any

_AWAITS_TO_INTERRUPT = 100


class _Interruption(BaseException):
    """No `except Exception` takes it for a failure, and no `except CancelledError` for a cancel."""


def unwind(coroutine: Coroutine[Any, Any, object]) -> None:
    """Run its `finally` blocks now, with every await in them failing."""
    for _ in range(_AWAITS_TO_INTERRUPT):
        try:
            coroutine.throw(_Interruption())
        except BaseException:
            return
