"""What the SDK's errors mean."""

from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from greenroom.effects._executors.mcp.errors import Unreachable
from greenroom.effects._executors.mcp.sdk.http import never_left

_SERVER_FAULTS = range(500, 600)


def was_not_delivered(error: Exception) -> bool:
    """Whether the request reached no tool, and the next would fare no better on this link."""
    return isinstance(error, SessionNotFoundError) or never_left(error.__cause__)


def was_not_answered(error: Exception) -> bool:
    """Whether the request may have been acted on. An HTTP 5xx may be a gateway's guess."""
    is_server_fault = isinstance(error, MCPError) and error.code in _SERVER_FAULTS
    return is_server_fault or isinstance(error, ConnectionClosedError)


def describe(error: BaseException) -> str:
    """What happened, to follow the server's name. It may repeat the server's own words."""
    match error:
        case Unreachable():
            return str(error)
        case SessionNotFoundError():
            return "has ended its session."
        case ConnectionClosedError() if never_left(error.__cause__):
            return (
                f"cannot be reached ({_root_cause(error)}). "
                "Check the URL, and that the server is running."
            )
        case ConnectionClosedError():
            return f"broke the connection ({_root_cause(error)})."
        case MCPError() if error.code != types.PARSE_ERROR:
            return f"answered with an error: {error.message.rstrip('.')}."
        case MCPError() | ValueError():
            return "sent a reply that is not valid MCP."
        case _:
            return f"cannot be used ({type(error).__name__}: {error})."


def _root_cause(error: BaseException) -> str:
    text = str(error)
    while cause := error.__cause__:
        error, text = cause, str(cause) or text
    return text
