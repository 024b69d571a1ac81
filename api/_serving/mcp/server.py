"""The SDK's server for one caller, whichever transport it speaks."""

import json
from collections.abc import Awaitable, Callable
from functools import cache, partial
from importlib.metadata import version
from itertools import count
from typing import Any

import anyio
import msgspec
from attrs import evolve
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from greenroom._http.identity import Identity
from greenroom._http.waiting import race
from greenroom._serving.calls import ServedCall, refusal
from greenroom._serving.listing import listing_of
from greenroom._serving.progress import Progress
from greenroom._serving.replies import reply_of
from greenroom._serving.service import ToolService, deadline_from
from greenroom.actors._errors import RuntimeClosed
from greenroom.effects._admission.results import CallResult, Stage
from greenroom.kernel import Image

DEADLINE = "greenroom/deadline"
DRY_RUN = "greenroom/dry-run"

_FLUSH_SECONDS = 5

_version = cache(partial(version, "greenroom"))


def mcp_server(
    service: ToolService,
    caller: Identity,
    cancelled: Callable[[], Awaitable[object]] = anyio.sleep_forever,
) -> Server[Any]:
    """`cancelled` returns at a cancel that the SDK cannot hear of."""
    tools = service.toolbox.tools

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        listed = [types.Tool.model_validate(listing_of(tool)) for tool in tools.values()]
        return types.ListToolsResult(tools=listed)

    async def give_up() -> CallResult:
        await cancelled()
        return refusal("cancelled", Stage.EXECUTION, "The call was cancelled.")

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = _call_of(service, params)
        if params.meta is None or params.meta.get("progress_token") is None:
            work = partial(service.call, caller, call)
        else:
            work = partial(_call_with_progress, service, caller, call, context)
        return _result_of(await race(work, give_up))

    return Server(
        service.toolbox.name,
        version=_version(),
        get_tool_input_schema=lambda name: tools[name].spec.schema if name in tools else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _call_of(service: ToolService, params: types.CallToolRequestParams) -> ServedCall:
    if (tool := service.toolbox.tools.get(params.name)) is None:
        raise MCPError(types.INVALID_PARAMS, "There is no such tool. tools/list lists them.")
    meta = dict(params.meta or {})
    if not isinstance(dry_run := meta.get(DRY_RUN, False), bool):
        raise MCPError(types.INVALID_PARAMS, f"{DRY_RUN} is true or false.")
    try:
        deadline = deadline_from(meta.get(DEADLINE))
    except ValueError as error:
        raise MCPError(types.INVALID_PARAMS, str(error)) from None
    # The SDK reads NaN, which this writes back for the pipeline to refuse.
    text = json.dumps(params.arguments or {}, ensure_ascii=False, separators=(",", ":"))
    return ServedCall(tool=tool, arguments_json=text, dry_run=dry_run, deadline=deadline)


async def _call_with_progress(
    service: ToolService, caller: Identity, call: ServedCall, context: ServerRequestContext[Any]
) -> CallResult:
    progress, link = Progress(), service.runtime()._link
    numbers = count(1)
    sending = anyio.Lock()

    async def send_unsent() -> None:
        async with sending:
            while progress.unsent:
                text = progress.unsent.popleft()
                await context.session.report_progress(next(numbers), message=text)

    async def relay() -> CallResult:
        while True:
            try:
                await link.call(progress.wait_unsent)
            except RuntimeClosed:
                await anyio.sleep_forever()  # The call's own result says what became of it.
            await send_unsent()

    async def work() -> CallResult:
        result = await service.call(caller, evolve(call, progress=progress.report))
        with anyio.move_on_after(_FLUSH_SECONDS):
            await send_unsent()
        return result

    return await race(work, relay)


def _result_of(result: CallResult) -> types.CallToolResult:
    text = types.TextContent(text=msgspec.json.encode(reply_of(result)).decode())
    return types.CallToolResult(
        content=[text, *map(_block_of, result.images)], is_error=not result.ok
    )


def _block_of(image: Image) -> types.ContentBlock:
    if image.url:
        return types.ResourceLink(name="image", uri=image.url)
    return types.ImageContent(data=image.base64, mime_type=image.media_type)
