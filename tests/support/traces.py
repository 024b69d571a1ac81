"""The real OpenTelemetry SDK, exporting to memory."""

from collections import Counter

from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from greenroom.telemetry import instrument


class _Starts(SpanProcessor):
    def __init__(self):
        self.ids = []

    def on_start(self, span, parent_context=None):
        self.ids.append(span.context.span_id)


class Backend:
    def __init__(self):
        self._exporter, self._starts = InMemorySpanExporter(), _Starts()
        self._reader = InMemoryMetricReader()
        self._meters = MeterProvider([self._reader], shutdown_on_exit=False)
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(self._starts)
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.span = self.provider.get_tracer("app").start_as_current_span

    def instrument(self, **options):
        instrument(tracer_provider=self.provider, meter_provider=self._meters, **options)

    @property
    def spans(self):
        """Those that have ended, in the order in which they began."""
        order = {id: position for position, id in enumerate(self._starts.ids)}
        return sorted(self._exporter.get_finished_spans(), key=lambda s: order[s.context.span_id])

    @property
    def are_all_ended(self):
        return Counter(self._starts.ids) == Counter(span.context.span_id for span in self.spans)

    def named(self, name):
        return [dict(span.attributes) for span in self.spans if span.name == name]

    def outline(self, parent=None, depth=0):
        """A line for each span, with `!type` for an error and `...` if it was suspended."""
        lines = []
        for span in self.spans:
            if (span.parent and span.parent.span_id) == parent:
                error = span.attributes.get("error.type")
                assert span.status.is_ok == (error is None)
                mark = " ..." if span.attributes.get("greenroom.suspended") else ""
                lines.append("  " * depth + span.name + (f" !{error}" if error else mark))
                lines += self.outline(span.context.span_id, depth + 1)
        return lines

    def points(self):
        """The data points of each metric."""
        [resource] = self._reader.get_metrics_data().resource_metrics
        [scope] = resource.scope_metrics
        return {metric.name: list(metric.data.data_points) for metric in scope.metrics}

    def everything(self):
        return "".join(span.to_json() for span in self.spans) + repr(self.points())
