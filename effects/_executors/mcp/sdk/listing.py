"""Reads a server's list of tools, page by page."""

import logging
from typing import Any

from mcp import MCPError, types
from mcp.client import ClientSession, MCPMessage, SendNext
from mcp_types.methods import validate_server_result

from greenroom.effects._executors.mcp.catalog import MAX_TOOLS, Listed
from greenroom.effects._executors.mcp.errors import Unreachable
from greenroom.effects._executors.mcp.settings import Settings
from greenroom.effects._tools.terms import Annotations

_logger = logging.getLogger("greenroom.tools")

_MAX_PAGES = 1024


async def read_listing(session: ClientSession, settings: Settings) -> list[Listed]:
    """The tools that the host allows. Raises as the SDK does, or `Unreachable` past a limit."""
    listing: dict[str, Listed] = {}
    cursor: str | None = None
    cursors: set[str | None] = set()
    while cursor not in cursors:
        cursors.add(cursor)
        tools, cursor = await _read_page(session, cursor)
        for tool in tools:
            if tool.name not in listing and not settings.objection_to(tool.name):
                listing[tool.name] = _listed(tool)
        if len(listing) > MAX_TOOLS:
            raise Unreachable(f"has more than {MAX_TOOLS} tools. Choose some with allow=[...].")
        if len(cursors) > _MAX_PAGES:
            raise Unreachable(f"lists its tools on more than {_MAX_PAGES:,} pages, or endlessly.")
    return list(listing.values())


async def drop_malformed_tools(
    settings: Settings, message: MCPMessage[ClientSession], call_next: SendNext
) -> dict[str, Any]:
    """Middleware, without which the SDK refuses a whole page for the sake of one tool."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    version = message.context.protocol_version or ""
    # If the fault is in the page itself, no tool is to blame.
    validate_server_result(message.method, version, {**result, "tools": []})
    kept = []
    for tool in map(_mended, result["tools"]):
        try:
            validate_server_result(message.method, version, {**result, "tools": [tool]})
        except ValueError:
            name = tool.get("name") if isinstance(tool, dict) else None
            predicate = f"lists {name!r} in a form that is not valid MCP, so it is left out."
            _logger.warning("%s", settings.about(predicate))
        else:
            kept.append(tool)
    return {**result, "tools": kept}


def _mended(tool: Any) -> Any:
    """Tools without arguments often have an empty schema, and no output schema is used."""
    if not isinstance(tool, dict) or not isinstance(schema := tool.get("inputSchema") or {}, dict):
        return tool
    schema = {"type": "object", "properties": {}, **schema}
    return {**tool, "inputSchema": schema, "outputSchema": None}


async def _read_page(
    session: ClientSession, cursor: str | None
) -> tuple[list[types.Tool], str | None]:
    try:
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
    except MCPError as error:
        declares_tools = session.server_capabilities and session.server_capabilities.tools
        if error.code == types.METHOD_NOT_FOUND and not declares_tools:
            return [], None
        raise
    return page.tools, page.next_cursor


def _listed(tool: types.Tool) -> Listed:
    hints = tool.annotations or types.ToolAnnotations()
    return Listed(
        name=tool.name,
        description=tool.description or "",
        schema=tool.input_schema,
        annotations=Annotations(
            title=tool.title or hints.title or None,
            read_only=hints.read_only_hint,
            destructive=hints.destructive_hint,
            idempotent=hints.idempotent_hint,
            open_world=hints.open_world_hint,
        ),
    )
