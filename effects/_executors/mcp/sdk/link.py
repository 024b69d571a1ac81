"""One connection to a server, from its handshake until it is lost."""

import logging
from functools import partial

import trio
from attrs import Factory, define
from mcp import MCPError, types
from mcp.client import Client

from greenroom.effects._executors.mcp.catalog import Catalog
from greenroom.effects._executors.mcp.errors import Unreachable, Unsent
from greenroom.effects._executors.mcp.requests import Mcp
from greenroom.effects._executors.mcp.sdk.changes import Changes, announces_changes
from greenroom.effects._executors.mcp.sdk.failures import (
    describe,
    was_not_answered,
    was_not_delivered,
)
from greenroom.effects._executors.mcp.sdk.listing import read_listing
from greenroom.effects._executors.mcp.sdk.loss import Loss
from greenroom.effects._executors.mcp.sdk.results import output_of
from greenroom.effects._executors.mcp.settings import Settings
from greenroom.effects._harness.executor import Work
from greenroom.effects._host import Host
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.errors import InDoubt, ToolError

_logger = logging.getLogger("greenroom.tools")


@define(kw_only=True, eq=False)
class Link:
    """Its methods raise `Unsent` if it was lost before they had any effect."""

    catalog: Catalog
    loss: Loss
    _client: Client
    _changes: Changes
    _settings: Settings
    _host: Host
    _nursery: trio.Nursery
    _listing: trio.Lock = Factory(trio.Lock)

    @property
    def is_current(self) -> bool:
        """Whether it is open, and there is no reason to think `catalog` out of date."""
        return not self.loss.reason and self._changes.covered == self._changes.latest

    async def list_again(self) -> None:
        """Bring `catalog` up to date. Raises as `read_listing` does."""
        await self._changes.subscribe(self._client, self._nursery)
        covered = self._changes.latest
        listing = await read_listing(self._client.session, self._settings)
        self.catalog = await self._host.call_blocking(partial(self.catalog.updated, listing))
        self._changes.covered = covered

    async def tools(self) -> tuple[Tool, ...]:
        """The tools as they are now, or as they were if the server is there but will not say."""
        if failure := await self._catch_up(self._changes.latest):
            _logger.warning("%s Its earlier tools stand.", self._settings.about(failure))
        return self.catalog.tools

    async def call(self, request: Mcp, work: Work) -> ToolOutput:
        """Send one call. Raises `ToolError`, `Blocked` or `InDoubt`."""
        if failure := await self._catch_up(self._changes.announced):
            raise ToolError(self._settings.about(failure), nothing_happened=True)
        arguments = self.catalog.checked_arguments(request)
        try:
            result = await self._client.session.call_tool(
                request.tool,
                arguments,
                progress_callback=partial(self._report, work),
                allow_input_required=True,
            )
        except (MCPError, ValueError) as error:
            raise self._failure_of_call(error) from None
        finally:
            if announces_changes(self._client):
                self._changes.suspect()
        if not isinstance(result, types.CallToolResult):
            raise ToolError(self._settings.about("asked for more input, which cannot be given."))
        return output_of(result, self._settings.outlet)

    def doubt(self, cause: str = "was disconnected.") -> InDoubt:
        """The error for a call that will never be answered."""
        predicate = f"{self.loss.reason or cause} The call may or may not have taken effect."
        return InDoubt(self._settings.about(predicate))

    async def _catch_up(self, count: int) -> str | None:
        """Have a listing cover `count` changes, or say why not. Callers share one listing."""
        failure = None
        with trio.move_on_after(self._settings.connect_timeout) as scope:
            try:
                if self._changes.covered < count:
                    async with self._listing:
                        if self._changes.covered < count:
                            await self.list_again()
            except (MCPError, ValueError, Unreachable) as error:
                failure = describe(error)
                if was_not_delivered(error):
                    self.loss.declare(failure)
        if self.loss.reason:
            raise Unsent
        return "did not list its tools in time." if scope.cancelled_caught else failure

    def _failure_of_call(self, error: Exception) -> ToolError:
        cause = describe(error)
        if was_not_delivered(error):
            self.loss.declare(cause)
            message = self._settings.about(f"{cause} The call was not made, and may be made again.")
            return ToolError(message, nothing_happened=True)
        if was_not_answered(error):
            # One broken HTTP stream need not end the others. The next listing tests the link.
            self._changes.announce()
            return self.doubt(cause)
        return ToolError(self._settings.about(cause))

    async def _report(
        self, work: Work, progress: float, total: float | None, message: str | None
    ) -> None:
        amount = f"{progress:.10g}" if total is None else f"{progress:.10g}/{total:.10g}"
        text = f"{message} ({amount})" if message else amount
        work.context.progress(self._settings.outlet.redact(text))
