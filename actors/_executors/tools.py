"""The tool executor. Its jobs take each call through admission."""

import json
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any

import trio

from greenroom.actors._executors.executor import Executor
from greenroom.actors._executors.threads import Threads
from greenroom.actors._journal import Ticket
from greenroom.actors._runs.events import ToolProgress, ToolStarted
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._host import Host
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._tools.admission import Call, NeedsApproval, Refused, admit
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool
from greenroom.kernel import (
    Answer,
    ApprovalRequired,
    Budget,
    BudgetRefused,
    ExecuteTool,
    ResultKind,
    ToolCall,
    ToolResult,
)

_logger = logging.getLogger("greenroom.tools")

_BUDGET_EXCEEDED = "budget_exceeded"


class ToolExecutor(Executor):
    """Holds the threads of sync tools."""

    def __init__(self, host: Host, threads: int) -> None:
        super().__init__()
        self.host = host
        self.threads = Threads(threads)


class ToolJob(Job):
    """One tool call, and the site at which admission runs it."""

    def __init__(
        self,
        effect: ExecuteTool,
        run: LiveRun,
        executor: ToolExecutor,
        store_intent: Callable[[ToolCall], Ticket],
    ) -> None:
        self.name = f"tool {effect.call.name}"
        self.effect_id = effect.id
        self.host = executor.host
        self._effect = effect
        self._run = run
        self._executor = executor
        self._store_intent = store_intent
        self._over = False

    async def perform(self) -> Answer:
        """Admit the call, and answer with whatever came of it."""
        role, call = self._run.role, self._effect.call
        tool = role.tools.get(call.name)
        if tool is None:
            text = f"The call was not started: this agent no longer has a tool {call.name!r}."
            return self._result(text, ResultKind.FAILED, started=False)
        request = Call(
            arguments_json=call.arguments_json,
            capabilities=role.capabilities,
            approved=self._effect.approved,
        )
        admitted = await admit(tool, request, self)
        if isinstance(admitted, NeedsApproval):
            wait = tool.approval_timeout
            return ApprovalRequired(
                effect_id=self.effect_id,
                arguments_json=admitted.arguments_json,
                expires_in_ms=None if wait is None else round(wait * 1000),
            )
        if admitted.code == _BUDGET_EXCEEDED:
            return BudgetRefused(effect_id=self.effect_id, budget=Budget.TOOL_CALLS)
        return self._result(admitted.text, admitted.kind, started=admitted.started)

    def _result(self, text: str, kind: ResultKind, *, started: bool) -> ToolResult:
        return ToolResult(effect_id=self.effect_id, text=text, result=kind, started=started)

    def release(self) -> None:
        """An abandoned thread may go on reporting progress, to nobody."""
        self._over = True

    def permit(self, tool: Tool) -> AbstractAsyncContextManager[object] | None:
        """A thread, for a sync tool."""
        return self._executor.threads.permit(self._run.request.root) if tool.blocking else None

    async def context(self, tool: Tool) -> Context[Any]:
        """The context of this call."""
        request = self._run.request
        return Context(
            deps=await self._run.caller.deps(request, self.host),
            tenant=request.session.tenant,
            metadata=json.loads(request.metadata_json),
            effect_id=f"{request.id}:{self._effect.call.id}",
            session_id=request.session.id,
            run_id=request.id,
            deadline=self._run.deadline,
            report=self._report,
            host=self.host,
        )

    async def record_intent(self, tool: Tool) -> None:
        """Reserve the call, and store that it starts before it does."""
        run, call = self._run, self._effect.call
        if run.stopping:
            await trio.sleep_forever()  # The next runtime will start it.
        if tool.blocking and not self._executor.threads.has_room_for(self._thread_owner):
            _logger.error("Refused a call of %s: too many of its threads are stuck", tool.name)
            raise Refused("overloaded", "The call was not started: earlier calls are stuck.")
        if not run.meter.reserve_tool_call():
            raise Refused(_BUDGET_EXCEEDED, "The budget for tool calls is spent.")
        self.must_finish = True
        try:
            await self._store_intent(call).wait_landed()
        except StoreError:
            message = "The call was not started, because its intent could not be stored."
            raise Refused("ledger_failed", message) from None
        # A cancel that came as the write landed must still keep the tool from starting.
        await trio.lowlevel.checkpoint_if_cancelled()
        self.started = True
        if run.feed.notes is not None:
            at, run_id = run.feed.latest, run.request.id
            run.feed.note(ToolStarted(id=at, run_id=run_id, call_id=call.id, tool=call.name))

    async def call(self, tool: Tool, function: partial[Any]) -> Any:
        """Run the tool's function."""
        run_id, call_id = self._run.request.id, self._effect.call.id
        if tool.blocking:
            function = self._executor.threads.counting(function, self._thread_owner)
        return await self.host.call_tool(
            function, blocking=tool.blocking, run_id=run_id, call_id=call_id
        )

    @property
    def _thread_owner(self) -> tuple[str | None, str]:
        """A tool that hangs for one tenant must not take the threads of other tools or tenants."""
        return self._run.request.session.tenant, self._effect.call.name

    def _report(self, message: str) -> None:
        if self._over:
            return
        feed, call = self._run.feed, self._effect.call
        progress = ToolProgress(
            id=feed.latest,
            run_id=self._run.request.id,
            call_id=call.id,
            tool=call.name,
            message=message,
        )
        feed.note(progress)
