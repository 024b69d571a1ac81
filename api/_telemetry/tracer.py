"""Decides where in a trace each run belongs."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version

from opentelemetry import context, metrics, trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from greenroom._telemetry.containment import harmless
from greenroom._telemetry.content import Content
from greenroom._telemetry.metrics import Metrics
from greenroom._telemetry.operations import Sinks
from greenroom._telemetry.runs import RunSpans
from greenroom._telemetry.served import trace_served_call
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._admission.results import CallResult
from greenroom.kernel import ToolCall

_W3C = TraceContextTextMapPropagator()

# Among the variables of a run's caller, which a runtime keeps while the run is unloaded.
_first_life: ContextVar[tuple[str, trace.SpanContext]] = ContextVar("greenroom.first_life")


class Tracer:
    """The tracer that runtimes are given."""

    def __init__(
        self,
        tracer_provider: trace.TracerProvider | None,
        meter_provider: metrics.MeterProvider | None,
        *,
        with_content: bool,
    ) -> None:
        scope = ("greenroom", version("greenroom"))
        self._sinks = Sinks(
            trace.get_tracer(*scope, tracer_provider),
            Metrics(metrics.get_meter(*scope, meter_provider)),
        )
        self._with_content = with_content

    @harmless
    def traceparent(self) -> str | None:
        """The current span as W3C Trace Context writes it."""
        return _traceparent_in(context.get_current())

    @contextmanager
    def continuing(self, headers: Mapping[str, str]) -> Iterator[None]:
        """A host that has a span for the request has judged its headers already."""
        current = context.get_current()
        has_span = trace.get_current_span(current).get_span_context().is_valid
        token = context.attach(current if has_span else _W3C.extract(headers, current))
        try:
            yield
        finally:
            context.detach(token)

    @harmless
    def follow(self, run: LiveRun) -> RunSpans | None:
        """Begin the span of a run."""
        if run.parent is not None:
            above = run.parent.trace
            return above.follow_child(run) if isinstance(above, RunSpans) else None
        spans = RunSpans(self._sinks, _parent_of(run), run, with_content=self._with_content)
        if run.request.traceparent is None and _first_span_of(run) is None:
            first = (run.request.id, spans.operation.span.get_span_context())
            run.caller.variables.run(_first_life.set, first)
        return spans

    async def serve_call(
        self,
        perform: Callable[[], Awaitable[CallResult]],
        call: ToolCall,
        tenant: str | None,
        redact: Callable[[str], str],
    ) -> CallResult:
        """Perform a remote caller's call to a tool, which is in no run."""
        content = Content(redact) if self._with_content else None
        return await trace_served_call(self._sinks, content, call, tenant, perform)


def _parent_of(run: LiveRun) -> Context:
    """Its caller's span, or else its own first. Whoever happens to wake it has no part in it."""
    callers, stored = run.caller.variables.run(context.get_current), run.request.traceparent
    if stored is None:
        first = _first_span_of(run) or trace.INVALID_SPAN_CONTEXT
        return trace.set_span_in_context(trace.NonRecordingSpan(first), callers)
    if stored == _traceparent_in(callers):
        return callers
    return _W3C.extract({"traceparent": stored})


def _first_span_of(run: LiveRun) -> trace.SpanContext | None:
    run_id, span = run.caller.variables.get(_first_life, ("", None))
    return span if run_id == run.request.id else None


def _traceparent_in(within: Context) -> str | None:
    carrier: dict[str, str] = {}
    _W3C.inject(carrier, within)
    return carrier.get("traceparent")
