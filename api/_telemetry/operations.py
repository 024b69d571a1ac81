"""A span together with the measurement of its duration."""

import time
from collections.abc import Mapping
from typing import TypeAlias

from attrs import frozen
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.util.types import AttributeValue

from greenroom._telemetry.containment import harmless
from greenroom._telemetry.metrics import Metrics

Attributes: TypeAlias = Mapping[str, AttributeValue | None]

CANCELLED = "cancelled"


@frozen
class Sinks:
    """Where spans and measurements go."""

    spans: trace.Tracer
    metrics: Metrics


class Operation:
    """It ends once. Its `labels` go on the span and on measurements, its `details` on the span.

    An attribute that is None is left out. `context` is for what nests under it.
    """

    def __init__(
        self,
        sinks: Sinks,
        parent: Context,
        name: str,
        subject: str,
        *,
        histogram: str | None,
        labels: Attributes,
        details: Attributes,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> None:
        self._metrics = sinks.metrics
        self._histogram = histogram
        self._labels = _given({"gen_ai.operation.name": name, **labels})
        self._began = time.perf_counter()
        self._paused_at: float | None = None
        self._is_over = False
        attributes = self._labels | _given(details)
        span = _start(sinks.spans, f"{name} {subject}", parent, kind, attributes)
        # Without a span of its own, it passes on its parent's, which it must leave alone.
        self.span = span or trace.INVALID_SPAN
        self.context = trace.set_span_in_context(span, parent) if span else parent

    @property
    def seconds(self) -> float:
        """How long it has taken so far, less its pauses."""
        return (self._paused_at or time.perf_counter()) - self._began

    def pause(self) -> None:
        """Leave the time from now on out of its measured duration."""
        self._paused_at = self._paused_at or time.perf_counter()

    def resume(self) -> None:
        """End a pause."""
        self._began, self._paused_at = time.perf_counter() - self.seconds, None

    @harmless
    def describe(self, details: Attributes) -> None:
        """Add to the attributes of the span."""
        self.span.set_attributes(_given(details))

    def measure(self, histogram: str, amount: float, labels: Attributes) -> None:
        """Record an amount, under its own labels and these."""
        self._metrics.record(histogram, amount, self._labels | _given(labels))

    def end(self, error_type: str | None = None) -> None:
        """An error's text may quote anything, so only its type is reported."""
        if self._histogram is not None and not self._is_over:
            self.measure(self._histogram, self.seconds, {"error.type": error_type})
        self._close({"error.type": error_type}, has_failed=error_type is not None)

    def suspend(self) -> None:
        """End the span of work that will go on under another, and so is not measured yet."""
        self._close({"greenroom.suspended": True}, has_failed=False)

    @harmless
    def _close(self, details: Attributes, *, has_failed: bool) -> None:
        if self._is_over:
            return
        self._is_over = True
        self.describe(details)
        if has_failed:
            self.span.set_status(StatusCode.ERROR)
        self.span.end()


@harmless
def _start(
    spans: trace.Tracer,
    name: str,
    parent: Context,
    kind: SpanKind,
    attributes: Mapping[str, AttributeValue],
) -> Span:
    return spans.start_span(name, parent, kind, attributes)


def _given(attributes: Attributes) -> dict[str, AttributeValue]:
    return {key: value for key, value in attributes.items() if value is not None}
