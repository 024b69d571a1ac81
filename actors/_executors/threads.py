"""The threads of sync tools, which go on after their calls are cancelled or time out."""

from collections.abc import Hashable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any

from greenroom.supervision import FairLimiter

_ABANDONED_PER_OWNER = 128
_THREADS_IN_ALL = 1024


class Threads:
    """Lends `total` threads to calls. One tree gets at most half, so it cannot starve the rest.

    An abandoned thread gives its permit back, and counts against its owner until it returns.
    """

    def __init__(self, total: int) -> None:
        self._limiter = FairLimiter(total, share=max(1, total // 2))
        self._most_per_owner = total + _ABANDONED_PER_OWNER
        # Threads write to this, each with one atomic operation.
        self._owners: dict[object, Hashable] = {}

    def permit(self, root: Hashable) -> AbstractAsyncContextManager[object]:
        """Room for one call, shared fairly between root sessions."""
        return self._limiter.permit(root)

    def has_room_for(self, owner: Hashable) -> bool:
        """Whether few enough threads are stuck for `owner` to be given another."""
        if len(self._owners) < self._most_per_owner:
            return True
        owners = list(self._owners.values())
        return len(owners) < _THREADS_IN_ALL and owners.count(owner) < self._most_per_owner

    def counting(self, function: partial[Any], owner: Hashable) -> partial[Any]:
        """The same call, which counts against `owner` for as long as it runs."""

        def counted(**arguments: Any) -> Any:
            self._owners[counted] = owner
            try:
                return function.func(*function.args, **arguments)
            finally:
                del self._owners[counted]

        return partial(counted, **function.keywords)
