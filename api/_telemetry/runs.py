"""The span of a run, for as long as it is live here, and those that nest under it."""

from opentelemetry import context
from opentelemetry.context import Context

from greenroom._telemetry.calls import Calls
from greenroom._telemetry.chats import Chat, labels_of
from greenroom._telemetry.containment import harmless
from greenroom._telemetry.content import Content
from greenroom._telemetry.metrics import AGENT_DURATION
from greenroom._telemetry.operations import CANCELLED, Operation, Sinks
from greenroom.actors._errors import RuntimeClosed, Unloaded
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.tracing import AskModel, Show
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._stores.records import derived_id
from greenroom.kernel import (
    ApprovalSettled,
    CancelReason,
    Effect,
    Event,
    ExecuteTool,
    Message,
    MessageAdded,
    Reply,
    RequestApproval,
    RunResult,
    SpawnChild,
    Step,
    Termination,
)
from greenroom.kernel._workflows.protocol import ReducerResult, RunReducer


class RunSpans:
    """A `RunTrace`. Each agent that a handoff gives the conversation to has a span within it."""

    def __init__(self, sinks: Sinks, parent: Context, run: LiveRun, *, with_content: bool) -> None:
        self._sinks = sinks
        self._run = run
        self._content = Content(run.redact) if with_content else None
        self._calls = Calls(sinks, self._speakers_context, self._content, run)
        self._jobs: dict[str, Operation] = {}
        self._children: dict[str, tuple[Context, str | None]] = {}
        self._speaker = run.role.name
        self._stint: Operation | None = None
        self._is_over = False
        self.operation = self._invoke(parent, AGENT_DURATION)
        if self._content and self.operation.span.is_recording():
            prompt = self._content.inputs([Message("user", run.request.prompt)])
            self.operation.describe({"gen_ai.input.messages": prompt})

    def follow_child(self, child: LiveRun) -> "RunSpans":
        """Under the call that started it, unless that was in an earlier life."""
        parent, node = self._children.pop(child.request.id, (self._speakers_context(), None))
        spans = RunSpans(self._sinks, parent, child, with_content=self._content is not None)
        spans.operation.describe({"greenroom.workflow.node": node})
        return spans

    @harmless
    def note_step(self, event: Event, step: Step) -> None:
        """End the calls that the step has given results."""
        if isinstance(event, ReducerResult):
            self._calls.end_function(event)
        for observation in step.observations:
            if isinstance(observation, MessageAdded):
                self._calls.note_message(observation.message)
            elif isinstance(observation, ApprovalSettled):
                self._calls.settle_approval(observation)

    @harmless
    def note_effect(self, effect: Effect) -> None:
        """Begin the call that the effect is part of."""
        match effect:
            case ExecuteTool():
                self._jobs[effect.id] = self._calls.begin(effect.call)
            case RequestApproval():
                self._jobs[effect.id] = self._calls.await_approval(effect)
            case RunReducer():
                self._jobs[effect.id] = self._calls.begin_function(effect)
            case SpawnChild():
                child_id = derived_id("run", self._run.request.id, effect.id)
                if self._run.role.plan is None:
                    self._children[child_id] = (self._calls.begin(effect.call).context, None)
                else:
                    self._children[child_id] = (self.operation.context, effect.call.id)

    @harmless
    def enter_job(self, effect_id: str) -> None:
        """Make the job's span the current one. It ends with the task, so nothing is detached."""
        operation = self._jobs.pop(effect_id, None)
        context.attach(operation.context if operation else self._speakers_context())

    async def ask_model(
        self, ask: AskModel, model: Model, request: ModelRequest, show: Show, over: Connections
    ) -> Reply:
        """Make the attempt within a span of its own."""
        chat = self._begin_chat(model, request)
        if chat is None:
            return await ask(model, request, show, over)

        def time_and_show(text: str) -> None:
            chat.note_chunk()
            show(text)

        token = context.attach(chat.operation.context)
        try:
            reply = await ask(model, request, time_and_show, over)
        except BaseException as raised:
            chat.fail(raised)
            raise
        finally:
            context.detach(token)
        chat.succeed(reply)
        return reply

    @harmless
    def end(self, ending: RunResult | Exception) -> None:
        """End every span that is still open, from the inside out."""
        if self._is_over:
            return
        self._is_over = True
        self._calls.end_all(is_suspended=isinstance(ending, Exception))
        if isinstance(ending, RunResult):
            self._describe(ending)
        for operation in filter(None, (self._stint, self.operation)):
            if isinstance(ending, Unloaded | RuntimeClosed):
                operation.suspend()
            else:
                operation.end(_error_type(ending))

    @harmless
    def _begin_chat(self, model: Model, request: ModelRequest) -> Chat:
        return Chat(self._sinks, self._speakers_context(), self._content, self._run, model, request)

    def _speakers_context(self) -> Context:
        if self._run.role.name != self._speaker:
            if self._stint is not None:
                self._stint.end()
            self._speaker = self._run.role.name
            self._stint = self._invoke(self.operation.context, None)
        return (self._stint or self.operation).context

    def _invoke(self, parent: Context, histogram: str | None) -> Operation:
        request, role = self._run.request, self._run.role
        model = labels_of(role.models[0]) if role.models else {}
        return Operation(
            self._sinks,
            parent,
            "invoke_workflow" if role.plan else "invoke_agent",
            role.name,
            histogram=histogram,
            labels={"gen_ai.agent.name": role.name},
            details={
                "gen_ai.provider.name": model.get("gen_ai.provider.name"),
                "gen_ai.request.model": model.get("gen_ai.request.model"),
                "gen_ai.workflow.name": role.name if role.plan else None,
                "gen_ai.conversation.id": request.session.id,
                "greenroom.run.id": request.id,
                "greenroom.tenant": request.session.tenant,
            },
        )

    @harmless
    def _describe(self, result: RunResult) -> None:
        # Not `gen_ai.usage`, which back ends add up over a trace, chats included.
        self.operation.describe(
            {
                "greenroom.termination": result.termination.value,
                "greenroom.cancel_reason": result.cancel_reason and result.cancel_reason.value,
                "greenroom.usage.input_tokens": result.usage.input_tokens,
                "greenroom.usage.output_tokens": result.usage.output_tokens,
                "greenroom.usage.cost": result.usage.cost,
            }
        )
        if self._content and self.operation.span.is_recording():
            reply, reason = Message("assistant", result.text), _error_type(result) or "stop"
            self.operation.describe({"gen_ai.output.messages": self._content.output(reply, reason)})


def _error_type(ending: RunResult | Exception) -> str | None:
    if isinstance(ending, Exception):
        return type(ending).__qualname__
    if ending.termination is Termination.COMPLETED:
        return None
    if ending.cancel_reason is not None:
        return "timeout" if ending.cancel_reason is CancelReason.DEADLINE else CANCELLED
    return ending.failure.kind.value if ending.failure else ending.termination.value
