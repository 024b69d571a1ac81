"""Which exceptions from user code become results, and which must keep going."""

import logging

import trio

from greenroom.effects._groups import leaves

_logger = logging.getLogger("greenroom")


def contain(error: BaseException) -> BaseException:
    """The error to report, unwrapped if it is a group of one.

    Raises KeyboardInterrupt, GeneratorExit or `trio.Cancelled` if `error` is or holds one. It is
    raised bare, and the failures grouped with it are logged, so that they crash nobody above.
    """
    if isinstance(error, trio.Cancelled):
        raise error
    members = list(leaves(error))
    for kind in (KeyboardInterrupt, GeneratorExit, trio.Cancelled):
        if urgent := [leaf for leaf in members if isinstance(leaf, kind)]:
            for leaf in members:
                if not isinstance(leaf, kind | trio.Cancelled):
                    _logger.error("User code failed as it was interrupted", exc_info=leaf)
            raise urgent[0]
    return members[0] if len(members) == 1 else error
