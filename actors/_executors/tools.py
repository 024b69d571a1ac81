"""The tool executor. Its jobs take each call through admission."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TYPE_CHECKING, Any

import trio
from attrs import evolve

from greenroom.actors._builtins.backstage import Backstage
from greenroom.actors._executors.executor import Executor
from greenroom.actors._executors.threads import Threads
from greenroom.actors._runs.events import HIDDEN, ToolProgress, ToolStarted
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._admission.passage import Passage
from greenroom.effects._admission.pipeline import admit
from greenroom.effects._admission.results import CallResult, code_of
from greenroom.effects._admission.site import Call, Intent, Refused
from greenroom.effects._failures import contain
from greenroom.effects._harness.backends import Backends
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._idempotency.stores import IdempotencyStore
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import effect_id_of
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.reading import canonical_json
from greenroom.kernel import (
    Answer,
    ApprovalRequired,
    Budget,
    BudgetRefused,
    ExecuteTool,
    ResultKind,
    ToolResult,
)
from greenroom.kernel._protocol.events import WorkAnswer

if TYPE_CHECKING:
    from greenroom.actors._sessions.log import SessionLog
    from greenroom.actors._sessions.services import Services

_logger = logging.getLogger("greenroom.tools")


class ToolExecutor(Executor):
    """Holds what all tool calls share: threads, idempotency keys and executors' backends."""

    def __init__(self, backends: Backends, keys: IdempotencyStore, threads: int) -> None:
        super().__init__()
        self.backends = backends
        self.keys = keys
        self.threads = Threads(threads)


class ToolJob(Job):
    """One tool call, and the site at which admission runs it."""

    _result: ToolResult | None = None

    def __init__(
        self, effect: ExecuteTool, run: LiveRun, log: "SessionLog", services: "Services"
    ) -> None:
        executor = services.tools
        self.name = f"tool {effect.call.name}"
        self.effect_id = effect.id
        self.host = executor.backends.host
        self.backends = executor.backends
        self.keys = executor.keys
        self.rules = run.role.rules
        self.hooks = run.role.tool_hooks
        self.purse = run.meter
        self._effect = effect
        self._run = run
        self._threads = executor.threads
        self._log = log
        self._services = services
        self._context: Context[Any] | None = None
        self._out_of_calls = False
        self._over = False

    async def perform(self) -> Answer:
        """Admit the call, and answer with whatever came of it."""
        run, effect = self._run, self._effect
        name = effect.call.name
        if name not in run.role.tools:
            try:
                await run.refresh_tools(self.backends)  # It may have woken after a restart.
            except ToolError as error:
                return self._not_started(self.rules.outlet.text(str(error)))
        if (tool := run.role.tool(name)) is None:
            return self._not_started(f"This agent no longer has a tool {name!r}.")
        call = Call(
            arguments_json=effect.call.arguments_json,
            capabilities=run.role.capabilities,
            token=effect_id_of(run.request.id, effect.call.id),
            approved=effect.approved or None,
            level=effect.level,
            standing=effect.standing,
            effect=effect.effect,
            dry_run=run.request.dry_run,
            deadline=run.deadline,
            tenant=run.request.session.tenant,
            ask=effect.ask,
            constraints=effect.constraints,
        )
        answer = self._answer(tool, await admit(Passage(tool, call, self)))
        if run.role.count_tokens is not None and isinstance(answer, ToolResult):
            return await self._counted(answer, run.role.count_tokens)
        return answer

    async def _counted(self, answer: ToolResult, count: Callable[[str], int]) -> ToolResult:
        """The tool has run, so neither a fault nor a cancel here may lose its result."""
        self._result = answer
        try:
            tokens = await self.host.call_either(count, answer.text)
            if type(tokens) is not int or not 0 <= tokens < 2**31:
                raise TypeError(f"count_tokens must return a whole number, not {tokens!r}.")
        except BaseException as error:
            _logger.error("count_tokens failed, so the size is estimated", exc_info=contain(error))
            return answer
        return evolve(answer, tokens=tokens)

    def interruption(self) -> WorkAnswer:
        """Its result, if it had one."""
        return self._result or super().interruption()

    def _answer(self, tool: Tool, result: CallResult) -> Answer:
        if result.question is not None:
            wait = tool.terms.approval_timeout
            return ApprovalRequired(
                effect_id=self.effect_id,
                arguments_json=canonical_json(self._effect.call.arguments_json),
                expires_in_ms=None if wait is None else round(wait * 1000),
                question=result.question,
            )
        if self._out_of_calls:
            return BudgetRefused(effect_id=self.effect_id, budget=Budget.TOOL_CALLS)
        backstage: Backstage | None = self._context._backstage if self._context else None
        return ToolResult(
            effect_id=self.effect_id,
            text=result.text,
            result=result.kind,
            started=result.started,
            code=code_of(result),
            nothing_happened=result.nothing_happened,
            images=result.images,
            attachments=result.attachments,
            command=backstage.command if backstage and result.ok else None,
            secret=backstage is not None and backstage.is_secret,
        )

    def _not_started(self, reason: str) -> ToolResult:
        return ToolResult(
            effect_id=self.effect_id,
            text=f"The call was not started. {reason}",
            result=ResultKind.FAILED,
            started=False,
            code="tool_unknown",
            nothing_happened=True,
        )

    def release(self) -> None:
        """An abandoned thread may go on reporting progress, to nobody."""
        self._over = True

    def executors(self) -> Sequence[EffectExecutor]:
        """The tool's own executor comes first."""
        role = self._run.role
        owner = role.owners.get(self._effect.call.name)
        return role.executors if owner is None else (owner, *role.executors)

    def only_plans(self) -> bool:
        """Whether an executor offers the tool."""
        return self._effect.call.name in self._run.role.owners

    def permit(self, tool: Tool) -> AbstractAsyncContextManager[object] | None:
        """A thread, for a sync tool."""
        if not tool.blocking:
            return None
        return self.host.queueing(self._threads.permit(self._run.request.root), None)

    async def context(self) -> Context[Any]:
        """The context of this call."""
        if self._context is None:
            run, kernel = self._run, self._log.kernel
            backstage = Backstage(run=run, job=self, services=self._services, kernel=kernel)
            self._context = await run.context(
                self.host, self._effect.call.id, self._report, backstage
            )
        return self._context

    async def record_intent(self, tool: Tool, intent: Intent) -> None:
        """Count the call, and store that it starts before it does."""
        run, call = self._run, self._effect.call
        is_first = intent.effect_kind is None
        if run.stopping and not self.must_finish:
            await trio.sleep_forever()  # The next runtime will start it.
        if is_first:
            self._reserve(tool)
        self.must_finish = True
        try:
            await self._log.store_intent(call.id, tool.spec, intent).wait_landed()
            # A cancel that came as the write landed must still keep the tool from starting.
            await trio.lowlevel.checkpoint_if_cancelled()
        except BaseException as error:
            if is_first:
                run.meter.refund_tool_call()
            if isinstance(error, StoreError):
                message = "The call was not started, because its intent could not be stored."
                raise Refused("ledger_failed", message) from None
            raise
        self.started = True
        if is_first and run.feed.notes is not None:
            at, run_id = run.feed.latest, run.request.id
            run.feed.note(ToolStarted(id=at, run_id=run_id, call_id=call.id, tool=call.name))

    def _reserve(self, tool: Tool) -> None:
        if tool.blocking and not self._threads.has_room_for(self._thread_owner):
            _logger.error("Refused a call of %s: too many of its threads are stuck", tool.name)
            raise Refused("overloaded", "The call was not started: earlier calls are stuck.")
        if not self._run.meter.reserve_tool_call():
            self._out_of_calls = True
            raise Refused("budget_exceeded", "The budget for tool calls is spent.")

    async def call(self, tool: Tool, function: partial[Any]) -> Any:
        """Run the tool's function."""
        run_id, call_id = self._run.request.id, self._effect.call.id
        if tool.blocking:
            function = self._threads.counting(function, self._thread_owner)
        return await self.host.call_tool(
            function,
            blocking=tool.blocking,
            runs_on=tool.terms.runs_on,
            run_id=run_id,
            call_id=call_id,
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
            message=HIDDEN if call.secret else message,
        )
        feed.note(progress)
