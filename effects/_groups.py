"""Looks inside exception groups. It must not load trio, or `--help` would wait for that."""

from collections.abc import Iterator
from contextlib import contextmanager


def leaves(error: BaseException) -> Iterator[BaseException]:
    """The error itself, or all that are inside however many groups."""
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from leaves(member)
    else:
        yield error


def first_leaf(error: BaseException) -> BaseException:
    """The first of the `leaves`."""
    return next(leaves(error))


@contextmanager
def ungrouped(*consequences: type[BaseException]) -> Iterator[None]:
    """Hides a nursery around a user's block, whose exception then leaves as it was raised.

    Several failures stay a group. Those of the `consequences` count only if there is no other.
    """
    try:
        yield
    except BaseExceptionGroup as group:
        causes = [error for error in group.exceptions if not isinstance(error, consequences)]
        if len(causes) > 1:
            raise
        failure = (causes or group.exceptions)[0]
        context = failure.__context__
        try:
            raise failure
        finally:
            failure.__context__ = context  # Raising it here has put the group there.
