"""The span of a call that a remote caller makes to a tool, outside any run."""

from collections.abc import Awaitable, Callable

from opentelemetry import context

from greenroom._telemetry.content import Content
from greenroom._telemetry.metrics import TOOL_DURATION
from greenroom._telemetry.operations import CANCELLED, Operation, Sinks
from greenroom.actors._runs.events import HIDDEN
from greenroom.effects._admission.results import CallResult
from greenroom.kernel import ToolCall


async def trace_served_call(
    sinks: Sinks,
    content: Content | None,
    call: ToolCall,
    tenant: str | None,
    perform: Callable[[], Awaitable[CallResult]],
) -> CallResult:
    """Perform the call within a span, which is under the current one."""
    operation = Operation(
        sinks,
        context.get_current(),
        "execute_tool",
        call.name,
        histogram=TOOL_DURATION,
        labels={"gen_ai.tool.name": call.name},
        details={"gen_ai.tool.type": "function", "greenroom.tenant": tenant},
    )
    content = content if operation.span.is_recording() else None
    if content:
        operation.describe({"gen_ai.tool.call.arguments": content.arguments(call)})
    token = context.attach(operation.context)
    try:
        result = await perform()
    except BaseException as raised:
        operation.end(type(raised).__qualname__ if isinstance(raised, Exception) else CANCELLED)
        raise
    finally:
        context.detach(token)
    operation.describe({"greenroom.tool.result": result.kind.value})
    if content:
        text = HIDDEN if call.secret else content.text(result.text)
        operation.describe({"gen_ai.tool.call.result": text})
    operation.end(result.error.code if result.error else None)
    return result
