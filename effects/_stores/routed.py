"""A user's own store is async user code, so it runs where their tools do."""

import inspect
from functools import partial
from typing import Any, cast

from greenroom.effects._host import Host
from greenroom.effects._stores.store import Store


def routed(store: Store, host: Host) -> Store:
    """The same store, for trio tasks to call. Raises TypeError if it does not say what it is."""
    for flag in ("durable", "shared"):
        if not isinstance(getattr(store, flag, None), bool):
            raise TypeError(f"Set {type(store).__name__}.{flag} to True or False.")
    return store if host.loops.library == "trio" else cast(Store, _Routed(store, host))


class _Routed:
    def __init__(self, store: Store, host: Host) -> None:
        self._store = store
        self._host = host

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._store, name)
        if not inspect.iscoroutinefunction(getattr(Store, name, None)):
            return member
        return lambda *args, **kwargs: self._host.call(partial(member, *args, **kwargs))
