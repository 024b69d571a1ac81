"""Keeps the failures of samplers, processors and exporters away from runs."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_logger = logging.getLogger("greenroom.telemetry")


def harmless(function: Callable[P, T]) -> Callable[P, T | None]:
    """The same function, which gives None instead of raising.

    A broken processor fails for every span, so each type of error is logged once.
    """
    reported: set[type[Exception]] = set()

    @wraps(function)
    def guarded(*arguments: P.args, **options: P.kwargs) -> T | None:
        try:
            return function(*arguments, **options)
        except Exception as error:
            if type(error) not in reported:
                reported.add(type(error))
                _logger.exception("Telemetry was lost. Such failures are not logged again")
            return None

    return guarded
