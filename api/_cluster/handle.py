"""The handle of a cluster."""

import os
import pickle
import re
from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import Any, get_args

import trio

from greenroom._cluster.fleet import Fleet, WorkerInfo
from greenroom._cluster.link import ClusterLink
from greenroom._cluster.member import Member
from greenroom._cluster.on_ray import RayPeers
from greenroom._cluster.peers import Peers
from greenroom._cluster.worker import Opener, Recipe
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.options import Options
from greenroom.effects._bridge.entries import on_trio
from greenroom.effects._bridge.libraries import Library
from greenroom.effects._host import Host
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._stores.store import Store

_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)
_MOST_WORKERS_AT_ONCE = 1000
# A call that Ray repeated would be refused by the host that runs it, and so get a second host.
_FIXED_RAY_OPTIONS = {"max_task_retries", "max_restarts", "name", "namespace", "lifetime"}


class Cluster:
    """The workers that go by this `name`, on the Ray that this process is connected to.

    With `open_runtime(store=..., cluster=...)` they do the work of a runtime.
    """

    def __init__(self, name: str = "greenroom") -> None:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValueError(f"Cluster({name!r}): give up to 64 letters, digits, '_', '.' or '-'.")
        self.name = name
        self._worker: str | None = None

    async def add_workers(
        self,
        opener: Opener,
        count: int = 1,
        *,
        library: Library | None = None,
        timeout: float = 120.0,
        ray_options: Mapping[str, Any] | None = None,
    ) -> list[str]:
        """Start workers that outlive this process, and give their names once all take work.

        If it raises `ClusterError` or is cancelled, none of them is left.

        Args:
            opener: A function in a module that the workers can import. Each calls it with the
                cluster, and it gives `open_runtime(store=..., agents=..., cluster=cluster)`.
            library: What the workers' async tools run on. The default is the caller's.
            timeout: The seconds that Ray may take to find room for them and start them.
            ray_options: For Ray's `options()`. By default a worker reserves one CPU.
        """
        if type(count) is not int or not 1 <= count <= _MOST_WORKERS_AT_ONCE:
            raise ValueError(f"count={count!r}: give a whole number from 1 to 1,000.")
        if library not in (None, *get_args(Library)):
            raise ValueError(f'library={library!r}: give "asyncio" or "trio".')
        if not checked_seconds("timeout", timeout):
            raise ValueError(f"timeout={timeout!r}: give a number of seconds above 0.")
        if fixed := _FIXED_RAY_OPTIONS.intersection(ray_options or ()):
            raise ValueError(f"ray_options: leave out {min(fixed)!r}, which the cluster relies on.")
        library = library or ("trio" if trio.lowlevel.in_trio_task() else "asyncio")
        names = [f"worker-{os.urandom(4).hex()}" for _ in range(count)]
        pickled = _by_name(opener)
        recipes = {name: Recipe(self._seat(name), pickled, library) for name in names}
        await on_trio(None, Fleet(self.name).add, recipes, ray_options or {}, timeout)
        return names

    async def workers(self) -> list[WorkerInfo]:
        """Those that have been added and not drained."""
        return await on_trio(None, Fleet(self.name).workers)

    async def drain(self, *names: str, timeout: float = 120.0) -> None:
        """Have workers close their runtimes, so that others take their sessions, and remove them.

        Started tools get the runtime's `grace`. A worker that has not closed in `timeout` seconds
        is killed, and its started calls are in doubt.
        """
        if checked_seconds("timeout", timeout) is None:
            raise ValueError("timeout=None: give a number of seconds, so that draining ends.")
        await on_trio(None, Fleet(self.name).drain, names, timeout)

    def _seat(self, worker: str) -> "Cluster":
        """The cluster as one worker is given it."""
        seat = copy(self)
        seat._worker = worker
        return seat

    def _peers(self) -> Peers:
        return RayPeers(self.name)

    def _check_options(self, **for_workers: object) -> None:
        """A client would run real tools where it had asked for doubles, and never be asked."""
        for name, value in for_workers.items():
            if value and self._worker is None:
                raise ValueError(
                    f"The workers run the agents, so {name}= belongs in their open_runtime(), "
                    "which is the one that add_workers() was given."
                )

    def _join(self, options: Options, store: Store, host: Host) -> Link:
        """Make the core of a runtime, and its link."""
        if not store.shared:
            raise ValueError('A cluster needs a store that all share: store="postgresql://...".')
        return ClusterLink(Member(self.name, self._worker, self._peers(), options, store, host))

    def __repr__(self) -> str:
        return f"Cluster({self.name!r})"


def _by_name(opener: Opener) -> bytes:
    """Only its name travels, so agents need not be picklable and keys stay out of Ray."""
    function = opener.func if isinstance(opener, partial) else opener
    problem = (
        f"The workers cannot import {opener!r}. Give a function from the top of a module, other "
        "than the script that is being run, or a functools.partial of one."
    )
    if not callable(opener) or getattr(function, "__module__", None) == "__main__":
        raise TypeError(problem)
    try:
        return pickle.dumps(opener)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(problem) from error
