"""The one task that owns a server's connection, and the messages that others send it."""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import trio
from attrs import Factory, define

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.mcp.catalog import Catalog
from greenroom.effects._executors.mcp.errors import Unreachable, Unsent
from greenroom.effects._executors.mcp.requests import Mcp
from greenroom.effects._executors.mcp.settings import Settings
from greenroom.effects._extras import load_extra
from greenroom.effects._harness.backends import Backend
from greenroom.effects._harness.executor import Work
from greenroom.effects._host import Host
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.errors import ToolError
from greenroom.supervision import ActorStopped, FairLimiter, Mailbox, Request, cleanup_scope

if TYPE_CHECKING:
    from greenroom.effects._executors.mcp.sdk.link import Link

R = TypeVar("R")

_MAX_ATTEMPTS = 5
# For a cancelled call to tell the server, and for the calls on a lost link to learn their fate.
_WIND_DOWN_SECONDS = 1


@define(eq=False)
class _Job(Request[R]):
    """Work for whichever link is open. While `idle` is unset, a task is doing it."""

    do: Callable[["Link"], Awaitable[R]]
    acts: bool
    attempts: int = 0
    scope: trio.CancelScope = Factory(trio.CancelScope)
    idle: trio.Event | None = None


class Connection(Backend):
    """Connects when there is work, and crashes when the link is lost, so that it is restarted.

    A job that was never sent waits for the next link. One that was is never sent again.
    """

    def __init__(self, settings: Settings, host: Host) -> None:
        self.name = f"mcp:{settings.name}"
        self._settings = settings
        self._host = host
        # Each sender waits for its answer, and calls hold a permit besides.
        self._mailbox = Mailbox[_Job[Any]](math.inf)
        self._permits = FairLimiter(settings.max_concurrency)
        self._catalog = Catalog(settings)
        self._link: Link | None = None
        self._failure = settings.about("was stopped.")

    async def tools(self) -> tuple[Tool, ...]:
        """The server's tools, without a word to it if they cannot have changed."""
        if self._link is not None and self._link.is_current:
            await trio.lowlevel.checkpoint()
            return self._link.catalog.tools
        return await self._ask(_Job(lambda link: link.tools(), acts=False))

    async def call(self, request: Mcp, work: Work) -> ToolOutput:
        """Call a tool, at most once. If this is cancelled, the server is told."""
        async with self._permits.permit(work.context.session_id):
            return await self._ask(_Job(lambda link: link.call(request, work), acts=True))

    async def serve(self) -> None:
        """Hold one link, from the first job until it is lost."""
        while (first := await self._mailbox.receive()).done:
            pass
        self._mailbox.tell_nowait(first)
        try:
            await self._load_sdk()
            from greenroom.effects._executors.mcp.sdk.opening import hold_link

            await hold_link(self._settings, self._catalog, self._host, self._work_on)
        except Unreachable as error:
            self._failure = self._settings.about(str(error))
        for job in self._mailbox.drain():
            job.attempts += 1
            # One that has never worked is most likely set up wrongly, and waiting will not help.
            if self._link is None or job.attempts >= _MAX_ATTEMPTS:
                job.fail(failure(self._failure))
            elif not job.done:
                self._mailbox.tell_nowait(job)
        # Out here it has no context, whose text the supervisor would log unredacted.
        raise ToolError(self._failure)

    def give_up(self, crash: Exception) -> None:
        """Fail the jobs that wait."""
        self._mailbox.close()

    async def _ask(self, job: _Job[R]) -> R:
        try:
            return await self._mailbox.ask(job)
        except ActorStopped:
            raise failure(self._failure) from None
        finally:
            if not job.done:
                job.fail(ActorStopped("Its sender has left."))
                job.scope.cancel()
                if job.idle is not None:
                    with cleanup_scope(_WIND_DOWN_SECONDS):
                        await job.idle.wait()

    async def _load_sdk(self) -> None:
        modules = ("jsonschema_rs", f"{__package__}.sdk.opening")
        try:
            await self._host.call_blocking(partial(load_extra, "mcp", *modules))
        except ImportError as error:
            raise Unreachable(str(error)) from None

    async def _work_on(self, link: "Link") -> None:
        self._link = link
        try:
            async with trio.open_nursery() as nursery:
                with link.loss.scope:
                    while True:
                        job = await self._mailbox.receive()
                        if not job.done:
                            job.scope, job.idle = trio.CancelScope(), trio.Event()
                            nursery.start_soon(self._do, job, job.idle, link)
                nursery.cancel_scope.relative_deadline = _WIND_DOWN_SECONDS
        finally:
            self._catalog = link.catalog

    async def _do(self, job: _Job[Any], idle: trio.Event, link: "Link") -> None:
        try:
            with job.scope:
                job.answer(await job.do(link))
        except Unsent:
            self._mailbox.tell_nowait(job)
        except Exception as error:
            job.fail(error)
        except BaseException:
            if job.acts:
                job.fail(link.doubt())
            else:
                self._mailbox.tell_nowait(job)
            raise
        finally:
            idle.set()
