"""Keeps the peers off the network."""

import os
import socket
from typing import NoReturn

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


def go_offline() -> list[tuple[object, ...]]:
    """Turn telemetry off and refuse connections, for the rest of this process.

    Refused attempts are added to the list returned, since a peer may swallow the error.
    """
    attempts = []

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        attempts.append(args)
        raise OSError("The benchmark runs offline.")

    os.environ.update(_TELEMETRY_OFF)
    socket.getaddrinfo = socket.socket.connect = socket.socket.connect_ex = refuse
    return attempts
