"""From a server's result to what a model reads."""

import base64
from contextlib import suppress
from typing import Any

import msgspec
from mcp import types

from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import MAX_IMAGES, ToolOutput
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Image

MAX_TEXT_BYTES = 1024 * 1024


def output_of(result: types.CallToolResult, outlet: Outlet) -> ToolOutput:
    """The result without `outlet`'s secrets. Raises `ToolError` if the server says it failed."""
    texts: list[str] = []
    images: list[Image] = []
    for block in result.content:
        has_room = len(images) < MAX_IMAGES and not result.is_error
        if has_room and (image := _image(block)):
            images.append(image)
        else:
            texts.append(_text(block))
    structured = result.structured_content
    if structured is not None and not any(_repeats(text, structured) for text in texts):
        texts += ["[structured]", msgspec.json.encode(structured).decode()]
    text = Outlet(secrets=outlet.secrets, text_bytes=MAX_TEXT_BYTES).text("\n".join(texts))
    if result.is_error:
        raise ToolError(text.strip() or "The tool failed, and its server did not say why.")
    return ToolOutput(text, images=images)


def _image(block: types.ContentBlock) -> Image | None:
    if isinstance(block, types.ImageContent):
        with suppress(ValueError):
            return Image.from_bytes(base64.b64decode(block.data))
    return None


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[resource: {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=resource):
            return f"[resource not shown: {resource.uri}, {resource.mime_type or 'binary'}]"
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}]"
        case _:
            return f"[{block.type} not shown: {block.mime_type}]"


def _repeats(text: str, structured: Any) -> bool:
    """Servers are told to send both forms, and the SDK wraps a plain value as its `result`."""
    readings: list[Any] = [text]
    with suppress(ValueError, RecursionError):
        readings.append(msgspec.json.decode(text))
    return any(structured in (reading, {"result": reading}) for reading in readings)
