"""The spans of a run's tool calls. Each lasts until its call has a result, however many jobs."""

from collections.abc import Callable

from opentelemetry.context import Context

from greenroom._telemetry.content import Content
from greenroom._telemetry.metrics import OTHER, TOOL_DURATION
from greenroom._telemetry.operations import CANCELLED, Operation, Sinks
from greenroom.actors._runs.live import LiveRun
from greenroom.kernel import (
    ApprovalSettled,
    Message,
    RequestApproval,
    ResultKind,
    ToolCall,
)
from greenroom.kernel._workflows.protocol import ReducerResult, RunReducer


class Calls:
    """`parent()` gives the context of the agent that is speaking."""

    def __init__(
        self, sinks: Sinks, parent: Callable[[], Context], content: Content | None, run: LiveRun
    ) -> None:
        self._sinks = sinks
        self._parent = parent
        self._content = content
        self._run = run
        self._asked: dict[str, ToolCall] = {}
        self._open: dict[str, Operation] = {}
        self._awaiting_approval: dict[str, Operation] = {}

    def note_message(self, message: Message) -> None:
        """A reply asks for calls, and a result ends one."""
        if message.calls:
            self._asked = {call.id: call for call in message.calls}
        elif message.call_id is not None:
            self._end(message.call_id, message)

    def begin(self, call: ToolCall) -> Operation:
        """The call's operation. Its arguments are noted each time, since a person may edit them."""
        operation = self._open.get(call.id) or self._start(call.id, call.name)
        if self._content and operation.span.is_recording():
            operation.describe({"gen_ai.tool.call.arguments": self._content.arguments(call)})
        return operation

    def await_approval(self, request: RequestApproval) -> Operation:
        """The call waits for a person."""
        operation = self._awaiting_approval[request.id] = self.begin(request.call)
        operation.pause()
        operation.span.add_event("greenroom.approval.requested")
        return operation

    def settle_approval(self, settled: ApprovalSettled) -> None:
        """The wait is over."""
        if operation := self._awaiting_approval.pop(settled.effect_id, None):
            operation.resume()
            verdict = {"greenroom.approval.verdict": settled.verdict.value}
            operation.span.add_event("greenroom.approval.settled", verdict)

    def begin_function(self, effect: RunReducer) -> Operation:
        """The operation of a workflow's node that is a function."""
        name = effect.function.removesuffix("()")
        operation = self._open.get(effect.id) or self._start(effect.id, name)
        operation.describe({"greenroom.workflow.node": effect.label})
        return operation

    def end_function(self, answer: ReducerResult) -> None:
        """That function has returned or failed."""
        if operation := self._open.pop(answer.effect_id, None):
            if self._content:
                operation.describe({"gen_ai.tool.call.result": self._content.text(answer.text)})
            operation.end(answer.failure.kind.value if answer.failure else None)

    def end_all(self, *, is_suspended: bool) -> None:
        """End what the run leaves open."""
        while self._open:
            _, operation = self._open.popitem()
            if is_suspended:
                operation.suspend()
            else:
                operation.end(CANCELLED)

    def _start(self, call_id: str, name: str) -> Operation:
        operation = self._open[call_id] = Operation(
            self._sinks,
            self._parent(),
            "execute_tool",
            name,
            histogram=TOOL_DURATION,
            labels={"gen_ai.tool.name": name, "gen_ai.agent.name": self._run.role.name},
            details={"gen_ai.tool.call.id": call_id, "gen_ai.tool.type": "function"},
        )
        return operation

    def _end(self, call_id: str, result: Message) -> None:
        if call_id not in self._open:
            self._begin_late(call_id, result.tool or "")
        operation, kind = self._open.pop(call_id), result.result or ResultKind.OK
        operation.describe({"greenroom.tool.result": kind.value})
        if self._content and operation.span.is_recording():
            operation.describe({"gen_ai.tool.call.result": self._content.result(result)})
        operation.end((result.code or kind.value) if result.is_error else None)

    def _begin_late(self, call_id: str, name: str) -> None:
        """For a call that the kernel answered itself. A name that a model made up is content."""
        is_known = any(spec.name == name for spec in self._run.role.specs)
        self._start(call_id, name if is_known else OTHER)
        if call := self._asked.get(call_id):
            self.begin(call)
