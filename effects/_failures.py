"""Which exceptions from user code become results, and which must keep going."""

import logging
from collections.abc import Iterator

import trio

_logger = logging.getLogger("greenroom")


def contain(error: BaseException) -> BaseException:
    """The error to report, unwrapped if it is a group of one.

    Raises KeyboardInterrupt, GeneratorExit or `trio.Cancelled` if `error` is or holds one. It is
    raised bare, and the failures grouped with it are logged, so that they crash nobody above.
    """
    leaves = list(_leaves(error))
    for kind in (KeyboardInterrupt, GeneratorExit, trio.Cancelled):
        if urgent := [leaf for leaf in leaves if isinstance(leaf, kind)]:
            for leaf in leaves:
                if not isinstance(leaf, kind | trio.Cancelled):
                    _logger.error("User code failed as it was interrupted", exc_info=leaf)
            raise urgent[0]
    return leaves[0] if len(leaves) == 1 else error


def first_leaf(error: BaseException) -> BaseException:
    """The error itself, or the first one inside however many groups."""
    return next(_leaves(error))


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from _leaves(member)
    else:
        yield error
