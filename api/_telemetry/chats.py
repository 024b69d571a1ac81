"""The span of one attempt at a model call."""

from urllib.parse import urlsplit

import trio
from attrs import evolve
from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from greenroom._telemetry.containment import harmless
from greenroom._telemetry.content import Content
from greenroom._telemetry.metrics import CHAT_DURATION, TIME_TO_FIRST_CHUNK, TOKEN_USAGE
from greenroom._telemetry.operations import CANCELLED, Attributes, Operation, Sinks
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._groups import first_leaf
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._models.remote import RemoteModel
from greenroom.kernel import Message, Reply, StopReason
from greenroom.kernel._loop.calls import with_ids

_FINISH_REASONS = {
    StopReason.END: "stop",
    StopReason.TOOL_CALLS: "tool_call",
    StopReason.LENGTH: "length",
    StopReason.REFUSAL: "content_filter",
}


class Chat:
    """Its time begins when the call has its permit, so it is the provider's alone."""

    def __init__(
        self,
        sinks: Sinks,
        parent: Context,
        content: Content | None,
        run: LiveRun,
        model: Model,
        request: ModelRequest,
    ) -> None:
        is_remote = isinstance(model, RemoteModel)
        labels = labels_of(model)
        self.operation = Operation(
            sinks,
            parent,
            "chat",
            str(labels["gen_ai.request.model"]),
            histogram=CHAT_DURATION,
            labels=labels,
            details={
                **_settings_of(model),
                "gen_ai.conversation.id": run.request.session.id,
                "gen_ai.agent.name": run.role.name,
                "gen_ai.output.type": "json" if request.output_schema_json else None,
                "greenroom.attempt": request.attempt,
                "greenroom.purpose": request.purpose,
            },
            kind=SpanKind.CLIENT if is_remote else SpanKind.INTERNAL,
        )
        self._content = content if self.operation.span.is_recording() else None
        self._known_tools = (*request.tools, *run.role.specs) if self._content else ()
        self._has_begun = False
        self._describe_request(request)

    def note_chunk(self) -> None:
        """Some of the reply's text has come."""
        if not self._has_begun:
            self._has_begun = True
            seconds = self.operation.seconds
            self.operation.describe({"gen_ai.response.time_to_first_chunk": seconds})
            self.operation.measure(TIME_TO_FIRST_CHUNK, seconds, {})

    def succeed(self, reply: Reply) -> None:
        """End with a reply."""
        self._describe_reply(reply)
        self.operation.end()

    def fail(self, raised: BaseException) -> None:
        """End with whatever the attempt raised."""
        match first_leaf(raised):
            case ModelError(kind=kind):
                self.operation.end(kind.value)
            case trio.Cancelled():
                self.operation.end(CANCELLED)
            case error:
                self.operation.end(type(error).__qualname__)

    @harmless
    def _describe_request(self, request: ModelRequest) -> None:
        if content := self._content:
            said = {
                "gen_ai.system_instructions": content.instructions(request.instructions),
                "gen_ai.input.messages": content.inputs(request.messages),
            }
            self.operation.describe(said)

    @harmless
    def _describe_reply(self, reply: Reply) -> None:
        operation, reason = self.operation, _FINISH_REASONS[reply.stop]
        operation.describe(
            {
                "gen_ai.response.finish_reasons": (reason,),
                "gen_ai.usage.input_tokens": reply.input_tokens,
                "gen_ai.usage.output_tokens": reply.output_tokens,
                "gen_ai.usage.cache_read.input_tokens": reply.cached_tokens or None,
                "gen_ai.usage.cache_creation.input_tokens": reply.cache_write_tokens or None,
            }
        )
        for kind, tokens in (("input", reply.input_tokens), ("output", reply.output_tokens)):
            if tokens is not None:
                operation.measure(TOKEN_USAGE, tokens, {"gen_ai.token.type": kind})
        if content := self._content:
            # The kernel is yet to say which calls are secret, and where they will stand.
            marked = with_ids(reply.calls, self._known_tools, first_position=0)
            calls = tuple(evolve(call, id="") for call in marked)
            message = Message("assistant", reply.text, calls=calls)
            operation.describe({"gen_ai.output.messages": content.output(message, reason)})


def labels_of(model: Model) -> Attributes:
    """Its provider, its name and its server."""
    if not isinstance(model, RemoteModel):
        return {"gen_ai.provider.name": "custom", "gen_ai.request.model": model.name}
    protocol, _, name = model.name.partition(":")
    server = urlsplit(model.endpoint or "")
    return {
        "gen_ai.provider.name": protocol.removesuffix("-responses"),
        "gen_ai.request.model": name,
        "server.address": server.hostname,
        "server.port": server.port or (443 if server.scheme == "https" else 80),
    }


def _settings_of(model: Model) -> Attributes:
    if not isinstance(model, RemoteModel):
        return {}
    return {
        "gen_ai.request.stream": True,
        "gen_ai.request.temperature": model.settings.temperature,
        "gen_ai.request.top_p": model.settings.top_p,
        "gen_ai.request.max_tokens": model.settings.max_output_tokens,
    }
