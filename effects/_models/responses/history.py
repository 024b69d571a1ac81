"""A history as Responses input items."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec
from attrs import frozen

from greenroom.effects._models.layout import Slot, in_written_order
from greenroom.effects._models.writing.aliases import CallIds, wire_name
from greenroom.effects._models.writing.history import (
    HistoryEncoder,
    image_url,
    wire_arguments,
    wire_text,
)
from greenroom.kernel import History, Message, Opaque, ToolCall
from greenroom.kernel._values.messages import parse_object


@frozen(kw_only=True)
class ResponsesEncoder(HistoryEncoder):
    """Encodes a message as one item or several."""

    def __call__(self, history: History, position: int) -> bytes:
        message = history[position]
        if message.role == "user":
            return msgspec.json.encode({"role": "user", "content": _content(message)})
        ids = CallIds.of(history)
        if message.role == "assistant":
            return b",".join(map(msgspec.json.encode, self._reply(message, position, ids)))
        call_id = ids.look_up(message.call_id or "")
        return msgspec.json.encode(
            {"type": "function_call_output", "call_id": call_id, "output": _content(message)}
        )

    def _reply(self, message: Message, position: int, ids: CallIds) -> Iterator[object]:
        reasoning = [
            part if _stands_alone(part) else None
            for part in self.reasoning_of(message)
            if part.kind == "reasoning"
        ]
        parts = in_written_order(message, reasoning, self.origin)
        if not parts:
            yield _text(wire_text(message), Slot("text"), item_id="")
        # An id ties an item to the reasoning before it. The server wants both or neither.
        tied = bool(reasoning) and all(reasoning)
        numbers = count()
        for slot, part in parts:
            item_id = slot.id if tied else ""
            if isinstance(part, Opaque):
                yield msgspec.Raw(part.data)
            elif isinstance(part, ToolCall):
                yield _call(part, ids.assign(part, (position, next(numbers))), item_id=item_id)
            else:
                yield _text(part, slot, item_id=item_id)


def _stands_alone(reasoning: Opaque) -> bool:
    """Whether the item holds its reasoning. A server that stores nothing cannot look one up."""
    item = parse_object(reasoning.data) or {}
    return bool(item.get("encrypted_content") or item.get("content"))


def _call(call: ToolCall, call_id: str, *, item_id: str) -> dict[str, Any]:
    item = {
        "type": "function_call",
        "call_id": call_id,
        "name": wire_name(call.name),
        "arguments": wire_arguments(call),
    }
    return item | {"id": item_id} if item_id else item


def _text(text: str, slot: Slot, *, item_id: str) -> dict[str, Any]:
    item: dict[str, Any] = {"type": "message", "role": "assistant", "content": text}
    if item_id:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item |= {"id": item_id, "status": "completed", "content": content}
    return item | {"phase": slot.phase} if slot.phase else item


def _content(message: Message) -> object:
    if not message.images:
        return wire_text(message)
    text = [{"type": "input_text", "text": message.text}] if message.text.strip() else []
    return text + [
        {"type": "input_image", "image_url": image_url(image), "detail": "auto"}
        for image in message.images
    ]
