"""Looks inside exception groups. It must not load trio, or `--help` would wait for that."""

from collections.abc import Iterator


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
