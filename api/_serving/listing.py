"""How a tool is published."""

from typing import Any

from greenroom.effects._tools.contract import Tool


def listing_of(tool: Tool) -> dict[str, Any]:
    """In MCP's form, which plain HTTP shares."""
    hints = tool.terms.annotations
    has_keys = tool.terms.idempotency is not None
    annotations = {
        "title": hints.title,
        "readOnlyHint": hints.read_only,
        "destructiveHint": hints.destructive,
        "idempotentHint": has_keys if hints.idempotent is None else hints.idempotent,
        "openWorldHint": hints.open_world,
    }
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.spec.schema,
        "annotations": {name: hint for name, hint in annotations.items() if hint is not None},
    }
