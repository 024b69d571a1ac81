"""All that Greenroom asks of Ray: to place, name, restart and call actors. It never starts Ray."""

import sys
import time
import warnings
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

import trio

from greenroom._cluster.errors import ClusterError
from greenroom._cluster.homes import worker_name
from greenroom._cluster.limits.allotter import Allotter, Grant, Report
from greenroom._cluster.peers import Arguments, T
from greenroom.actors._runtime.core import Core
from greenroom.effects._extras import load_extra

ALLOTTER = "limits"

# Each watcher and each remote child keeps a call open.
_CALLS_AT_ONCE = 100_000


def connected_ray() -> Any:
    """The module. Most of its functions would start a Ray if there were none, so ask each time."""
    ray = sys.modules.get("ray")
    if ray is not None and ray.is_initialized():
        return ray
    if ray is None and find_spec("ray") is None:
        try:
            load_extra("cluster", "ray")
        except ImportError as error:
            raise ImportError(f"A cluster {error}") from None
    raise ClusterError(
        'This process is not connected to Ray. Call ray.init(address="auto") first, on a machine '
        "of a Ray cluster that is running."
    )


class RayPeers:
    """`Peers` that are named actors, in a Ray namespace of the cluster's own."""

    def __init__(self, cluster: str) -> None:
        connected_ray()
        self._namespace = f"greenroom.{cluster}"
        self._handles: dict[str, Any] = {}
        self._looking_up = trio.Lock()

    async def call(
        self,
        worker: str,
        operation: Callable[[Core, *Arguments], Awaitable[T]],
        *arguments: *Arguments,
    ) -> T | None:
        """See `Peers`."""
        answer: T | None = await self.ask(worker_name(worker), "call", worker, operation, arguments)
        return answer

    async def report(self, report: Report) -> Grant:
        """See `Peers`."""
        try:
            grant: Grant = await self.ask(ALLOTTER, "answer", report)
        except ClusterError:
            # It goes with the last worker, and this one may have been added at that very moment.
            with suppress(ValueError, connected_ray().exceptions.RayError):
                await self.start_allotter(is_successor=True)
            raise
        return grant

    async def ask(self, name: str, method: str, *arguments: object) -> Any:
        """Call a method of an actor. Raises `ClusterError`."""
        ray = connected_ray()
        if name not in self._handles:
            async with self._looking_up:
                if name not in self._handles:
                    self._handles[name] = await _in_thread(self._look_up, name)
        try:
            return await _result_of(getattr(self._handles[name], method).remote(*arguments))
        except ray.exceptions.RayError as error:
            self._handles.pop(name, None)  # Another may have its name by now.
            raise ClusterError(f"{name} did not answer: {error}") from None

    async def workers(self) -> list[str]:
        """The names of those that Ray keeps, whether or not they are running."""
        actors = await _in_thread(connected_ray().util.list_named_actors, all_namespaces=True)
        names = {each["name"] for each in actors if each["namespace"] == self._namespace}
        return sorted(names - {ALLOTTER})

    async def start_allotter(self, *, is_successor: bool = False) -> None:
        """Unless there is one. A successor allows for quotas that it knows nothing of."""
        options = {"num_cpus": 0, "get_if_exists": True}
        await self.start(ALLOTTER, _AllotterActor, (is_successor,), options)

    async def start_worker(
        self, name: str, kind: type, arguments: tuple[object, ...], options: Mapping[str, Any]
    ) -> None:
        """Ray starts it when it has room."""
        usual = {"num_cpus": 1, "scheduling_strategy": "SPREAD", "max_concurrency": _CALLS_AT_ONCE}
        await self.start(name, kind, arguments, usual | dict(options))

    async def start(
        self, name: str, kind: type, arguments: tuple[object, ...], options: Mapping[str, Any]
    ) -> None:
        """Make an actor that outlives this process, and is restarted whenever it dies."""
        fixed = {"name": name, "namespace": self._namespace, "lifetime": "detached"}
        actor = connected_ray().remote(kind).options(**options, **fixed, max_restarts=-1)
        # Not abandoned on a cancel, or the actor could appear after it had been removed.
        self._handles[name] = await trio.to_thread.run_sync(actor.remote, *arguments)

    async def remove(self, name: str) -> None:
        """End an actor for good, if it is there."""
        with suppress(ClusterError):
            await _in_thread(lambda: connected_ray().kill(self._look_up(name)))
        self._handles.pop(name, None)

    def _look_up(self, name: str) -> Any:
        ray = connected_ray()
        try:
            return ray.get_actor(name, namespace=self._namespace)
        except (ValueError, ray.exceptions.RayError) as error:
            raise ClusterError(f"Ray has no {name} in {self._namespace}: {error}") from None


class _AllotterActor:
    def __init__(self, is_successor: bool) -> None:
        with warnings.catch_warnings(action="ignore"):  # Ray warns of its own use of itself.
            is_successor |= connected_ray().get_runtime_context().was_current_actor_reconstructed
        self._allotter = Allotter(restarted_at=time.monotonic() if is_successor else None)

    def answer(self, report: Report) -> Grant:
        return self._allotter.answer(report, time.monotonic())


async def _in_thread(function: Callable[..., Any], *arguments: object, **options: object) -> Any:
    call = partial(function, *arguments, **options)
    return await trio.to_thread.run_sync(call, abandon_on_cancel=True)


async def _result_of(reference: Any) -> Any:
    token, done = trio.lowlevel.current_trio_token(), trio.Event()

    def tell(_: object) -> None:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(done.set)

    future = reference.future()
    future.add_done_callback(tell)
    await done.wait()
    return future.result()
