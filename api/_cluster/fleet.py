"""Starts, lists and removes the workers of a cluster."""

import os
import socket
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

import trio
from attrs import evolve, frozen

from greenroom._cluster.errors import ClusterError
from greenroom._cluster.on_ray import ALLOTTER, RayPeers
from greenroom._cluster.worker import Recipe, Worker
from greenroom.actors._runtime.core import CLEANUP_SECONDS, Core
from greenroom.supervision import cleanup_scope

_ANSWERING_SECONDS = 5.0


@frozen(kw_only=True)
class WorkerInfo:
    """A worker, with the `machine` and `pid` of its process and its live `runs`.

    These are None if it did not answer, as when it is paused or being restarted.
    """

    name: str
    machine: str | None = None
    pid: int | None = None
    runs: int | None = None


class Fleet:
    """See `Cluster`. The allotter comes with the first worker, and goes with the last."""

    def __init__(self, cluster: str) -> None:
        self._cluster = cluster
        self._ray = RayPeers(cluster)

    async def add(
        self, recipes: Mapping[str, Recipe], options: Mapping[str, Any], timeout: float
    ) -> None:
        """Start a worker for each name, or else none."""
        try:
            with trio.move_on_after(timeout):
                await self._ray.start_allotter()
                for name, recipe in recipes.items():
                    await self._ray.start_worker(name, Worker, (recipe,), options)
                for name in recipes:
                    if failure := await self._ray.ask(name, "wait_open"):
                        raise ClusterError(f"A worker could not open its runtime:\n{failure}")
                return
            raise ClusterError(
                f"The workers did not start within {timeout:g} seconds. If `ray status` shows no "
                "CPU free, add a machine, or pass ray_options={'num_cpus': 0}."
            )
        except BaseException:
            # One that did open may have taken sessions already.
            with cleanup_scope(2 * CLEANUP_SECONDS):
                opened = [each.name for each in await self._describe(recipes) if each.pid]
                await _for_each(opened, self._close, CLEANUP_SECONDS)
                await self._remove(recipes)
            raise

    async def workers(self) -> list[WorkerInfo]:
        """Each one, in the order of their names."""
        return await self._describe(await self._ray.workers())

    async def drain(self, names: Collection[str], timeout: float) -> None:
        """Close these, and then remove them."""
        known = await self._ray.workers()
        for name in names:
            if name not in known:
                raise ClusterError(
                    f"Cluster {self._cluster!r} has no worker {name!r}. It has: {known or 'none'}."
                )
        await _for_each(names, self._close, timeout)
        await self._remove(names)

    async def _describe(self, names: Collection[str]) -> list[WorkerInfo]:
        found = {name: WorkerInfo(name=name) for name in names}

        async def ask(name: str) -> None:
            if info := await self._ray.ask(name, "call", None, _filled_in, (found[name],)):
                found[name] = info

        await _for_each(names, ask, _ANSWERING_SECONDS)
        return list(found.values())

    async def _close(self, name: str) -> None:
        await self._ray.ask(name, "drain")

    async def _remove(self, names: Collection[str]) -> None:
        for name in names:
            await self._ray.remove(name)
        if not set(await self._ray.workers()).difference(names):
            await self._ray.remove(ALLOTTER)


async def _for_each(
    names: Collection[str], ask: Callable[[str], Awaitable[None]], seconds: float
) -> None:
    """Ask workers all at once, and pass over those that are dead or too slow."""

    async def try_asking(name: str) -> None:
        with suppress(ClusterError):
            await ask(name)

    with trio.move_on_after(seconds):
        async with trio.open_nursery() as nursery:
            for name in names:
                nursery.start_soon(try_asking, name)


async def _filled_in(core: Core, worker: WorkerInfo) -> WorkerInfo:
    runs = len(core.services.runs)
    return evolve(worker, machine=socket.gethostname(), pid=os.getpid(), runs=runs)
