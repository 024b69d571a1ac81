"""The errors of effects that have changed nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from greenroom.effects._tools.errors import ToolError


def failure(message: str) -> ToolError:
    """The error for an effect that has changed nothing."""
    return ToolError(message, nothing_happened=True)


@contextmanager
def for_the_model() -> Iterator[None]:
    """Lets a model read why no request can be built from its arguments."""
    try:
        yield
    except ValueError as error:
        raise failure(str(error)) from error
