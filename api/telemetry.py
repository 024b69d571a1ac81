"""OpenTelemetry spans and metrics, by the GenAI conventions. It needs the extra `telemetry`."""

from greenroom._telemetry.switch import instrument, uninstrument

__all__ = ["instrument", "uninstrument"]
