"""Turns telemetry on and off for the whole process."""

from typing import TYPE_CHECKING

from greenroom.actors._runs import tracing
from greenroom.effects._extras import load_extra

if TYPE_CHECKING:
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import TracerProvider


def instrument(
    *,
    content: bool = False,
    tracer_provider: "TracerProvider | None" = None,
    meter_provider: "MeterProvider | None" = None,
) -> None:
    """Report every runtime that is opened from now on, and so every `agent.run()`.

    Calling it again replaces the settings. Simulations are never reported.

    Args:
        content: Whether spans also hold instructions, messages, arguments and results.
        tracer_provider: Where spans go. By default the global one, which may be set later.
        meter_provider: The same for metrics.
    """
    # Truthiness would let "false", read from the environment, send conversations away.
    if not isinstance(content, bool):
        raise TypeError(f"content={content!r}: give True or False.")
    _check_provider("tracer_provider", tracer_provider, "get_tracer")
    _check_provider("meter_provider", meter_provider, "get_meter")
    try:
        load_extra("telemetry", "opentelemetry.metrics", "opentelemetry.trace")
    except ImportError as error:
        raise ImportError(f"instrument() {error}") from error.__cause__
    from greenroom._telemetry.tracer import Tracer

    tracing.installed = Tracer(tracer_provider, meter_provider, with_content=content)


def uninstrument() -> None:
    """Report no runtime that is opened from now on. Those that are open go on as they were."""
    tracing.installed = None


def _check_provider(option: str, provider: object, method: str) -> None:
    if provider is not None and not hasattr(provider, method):
        wanted = option.title().replace("_", "")
        raise TypeError(f"{option}= takes a {wanted}, not {type(provider).__name__}.")
