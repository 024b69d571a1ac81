"""The user's code around model calls and tool calls."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from attrs import frozen

from greenroom.effects._errors import GreenroomError
from greenroom.effects._tools.callables import check_callback

if TYPE_CHECKING:
    from greenroom.effects._admission.results import CallResult
    from greenroom.effects._models.model import ModelRequest
    from greenroom.effects._tools.context import Context
    from greenroom.kernel import Reply, ToolCall

_ARGUMENTS = {
    "before_model": ("context", "request"),
    "after_model": ("context", "reply"),
    "before_tool": ("context", "call"),
    "after_tool": ("context", "call", "result"),
}


class Retry(GreenroomError):
    """Raise this in `after_model` to send the reply back. The model reads the text."""


@frozen(kw_only=True)
class Hooks:
    """Functions, sync or async, that see each call. Any of them may raise `Blocked`.

    Args:
        before_model: `fn(context, request)` may return a changed request, for this call alone.
        after_model: `fn(context, reply)` may return other text or a changed reply, or raise
            `Retry`. Nobody sees any of a reply until it has passed.
        before_tool: `fn(context, call)` sees valid arguments before anyone is asked to approve.
        after_tool: `fn(context, call, result)` may return other text for the model to read.

    A hook that returns None changes nothing. The two tool hooks bind sub-agents too.
    """

    before_model: "Callable[[Context[Any], ModelRequest], Any] | None" = None
    after_model: "Callable[[Context[Any], Reply], Any] | None" = None
    before_tool: "Callable[[Context[Any], ToolCall], Any] | None" = None
    after_tool: "Callable[[Context[Any], ToolCall, CallResult], Any] | None" = None

    def __attrs_post_init__(self) -> None:
        for name, arguments in _ARGUMENTS.items():
            if (function := getattr(self, name)) is not None:
                check_callback(name, function, *arguments)
