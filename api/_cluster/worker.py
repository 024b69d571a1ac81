"""What lives in a worker's process: one ordinary runtime, on a thread of its own."""

import asyncio
import logging
import pickle
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import trio
from attrs import frozen

from greenroom._cluster.member import Member
from greenroom.actors._ownership.steward import POLL_SECONDS
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._bridge.libraries import Library
from greenroom.effects._groups import first_leaf
from greenroom.supervision import ActorStopped

if TYPE_CHECKING:
    from greenroom._cluster.handle import Cluster

_logger = logging.getLogger("greenroom.cluster")

Opener: TypeAlias = Callable[["Cluster"], AbstractAsyncContextManager[Runtime]]

_REOPENING_SECONDS = 5.0
# The store's writer holds up every other worker while it waits for the interpreter's lock, which it
# does after each round trip. Python's usual 5 ms for each busy thread would add up to seconds.
_SWITCH_SECONDS = 0.001


@frozen
class Recipe:
    """A worker calls its `opener` with its `seat`. It unpickles that, to report a failure."""

    seat: "Cluster"
    opener: bytes
    library: Library


class Worker:
    """Ray calls its methods on an asyncio loop, which no tool can hold up."""

    def __init__(self, recipe: Recipe) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._recipe = recipe
        self._open: Member | None = None
        self._first_failure: Future[str | None] = Future()
        self._draining = threading.Event()
        self._thread = threading.Thread(target=self._keep_open, name="greenroom", daemon=True)
        self._thread.start()

    async def wait_open(self) -> str | None:
        """None once the runtime takes work, or else the traceback of why it could not."""
        return await asyncio.wrap_future(self._first_failure)

    async def drain(self) -> None:
        """Close the runtime."""
        self._draining.set()
        await asyncio.to_thread(self._thread.join)

    async def call(
        self, owner_id: str | None, operation: Callable[..., Awaitable[Any]], arguments: Any
    ) -> Any:
        """See `Peers.call`. With no `owner_id`, any life of the worker will do."""
        if (member := self._open) is None or owner_id not in (None, member.owner_id):
            return None
        answer: Future[Any] = Future()
        answer.set_running_or_notify_cancel()

        async def perform() -> None:
            try:
                answer.set_result(await operation(member.core, *arguments))
            except Exception as error:
                answer.set_exception(RuntimeError(repr(error)))
            finally:
                if not answer.done():
                    answer.set_exception(RuntimeError("Its runtime has closed."))

        def begin() -> None:
            try:
                member.calls.start_soon(operation.__name__, perform)
            except ActorStopped:
                answer.set_result(None)

        with suppress(trio.RunFinishedError):
            member.token.run_sync_soon(begin)
            return await asyncio.wrap_future(answer)
        return None

    def _keep_open(self) -> None:
        """Ray restarts a process that dies. A runtime that cannot open is tried again here."""
        while not self._draining.is_set():
            try:
                if self._recipe.library == "trio":
                    trio.run(self._serve, trio.sleep)
                else:
                    asyncio.run(self._serve(asyncio.sleep))
            except BaseException as error:
                logging.basicConfig()
                _logger.exception("The runtime of this worker has failed")
                if not self._first_failure.done():
                    lines = traceback.format_exception(first_leaf(error))
                    self._first_failure.set_result("".join(lines))
                self._draining.wait(_REOPENING_SECONDS)

    async def _serve(self, sleep: Callable[[float], Awaitable[None]]) -> None:
        opener: Opener = pickle.loads(self._recipe.opener)
        try:
            async with opener(self._recipe.seat) as runtime:
                member = runtime._link.core.services.placement
                if not isinstance(member, Member) or not member.is_worker:
                    raise TypeError("Pass the function's argument on, as open_runtime(cluster=).")
                logging.basicConfig()  # Unless the opener has set logging up.
                self._open = member
                await runtime.resume()
                if not self._first_failure.done():
                    self._first_failure.set_result(None)
                while not self._draining.is_set() and not member.core.closed:
                    await sleep(POLL_SECONDS)
        finally:
            self._open = None
