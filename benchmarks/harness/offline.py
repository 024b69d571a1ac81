"""Keeps the peers off the network."""

import os
import socket
from collections.abc import Callable

_TELEMETRY_OFF = {
    "AGNO_TELEMETRY": "false",
    "AUTOGEN_DISABLE_RUNTIME_TRACING": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
}


def go_offline(*, but_for: tuple[str, int] | None = None) -> list[tuple[object, ...]]:
    """Turn telemetry off and refuse connections but for one address, for the rest of this process.

    Refused attempts are added to the list returned, since a peer may swallow the error.
    """
    attempts = []

    def guarded(function: Callable, address_in: Callable[[tuple], tuple]) -> Callable:
        def guard(*args, **kwargs):
            host, port, *_ = address_in(args)
            if (host.decode() if isinstance(host, bytes) else host, port) != but_for:
                attempts.append(args)
                raise OSError("The benchmark runs offline.")
            return function(*args, **kwargs)

        return guard

    os.environ.update(_TELEMETRY_OFF)
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "*"
    socket.getaddrinfo = guarded(socket.getaddrinfo, lambda args: args)
    socket.socket.connect = guarded(socket.socket.connect, lambda args: args[1])
    socket.socket.connect_ex = guarded(socket.socket.connect_ex, lambda args: args[1])
    return attempts
