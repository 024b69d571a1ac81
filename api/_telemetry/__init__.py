"""Reports runs to OpenTelemetry. Only `switch` may be imported without it."""
