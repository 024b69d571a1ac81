"""Reads a Responses reply.

An item arrives up to three times: in deltas, whole when it is done, and whole again in the last
event. Servers leave out any of the three, so each is used for what the earlier ones lacked.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from io import StringIO
from typing import Any

from greenroom.effects._models import lenient_json
from greenroom.effects._models.classify import error_from_event
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.layout import Slot, with_layout
from greenroom.effects._models.lenient_json import as_object, as_objects, as_text
from greenroom.effects._models.reading import limits
from greenroom.effects._models.reading.calls import arguments_text, finished_call
from greenroom.effects._models.reading.parser import ReplyParser
from greenroom.kernel import Opaque, StopReason, ToolCall

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_FAILED = ("failed", "cancelled", "queued", "in_progress")


class _Item:
    """One item of the output."""

    def __init__(self, type: str) -> None:
        self.type = type
        self.fields: dict[str, Any] = {}
        self.deltas = StringIO()
        self.characters_shown = 0
        self.size = 0
        self.is_whole = False

    def label(self, name: str) -> str:
        return as_text(self.fields.get(name))


class ResponsesReplyParser(ReplyParser):
    """Parses one Responses reply. Items of the server's own tools are passed over."""

    def __init__(
        self, show: Callable[[str], None], *, origin: str, tool_names: Mapping[str, str]
    ) -> None:
        super().__init__(show, origin=origin, tool_names=tool_names)
        self._items: list[_Item] = []
        self._latest: dict[tuple[str, str], _Item] = {}
        self._size = 0

    def _take_event(self, event: dict[str, Any], name: str) -> None:
        if name in ("response.output_text.delta", "response.refusal.delta"):
            self._refused |= name == "response.refusal.delta"
            self._extend(self._item_of(event, "message"), as_text(event.get("delta")))
        elif name == "response.function_call_arguments.delta":
            self._extend(self._item_of(event, "function_call"), as_text(event.get("delta")))
        elif name in ("response.output_item.added", "response.output_item.done"):
            self._take_item(event, whole=name.endswith("done"))
        elif name in _LAST_EVENTS:
            response = as_object(event.get("response"))
            self._take_response({"status": name.removeprefix("response.")} | response)
            self.done = self.complete = True

    def _take_document(self, document: dict[str, Any]) -> bool:
        if is_reply := isinstance(document.get("output"), list):
            self._take_response(document)
        return is_reply

    def _take_item(self, event: dict[str, Any], *, whole: bool) -> None:
        fields = as_object(event.get("item"))
        type = as_text(fields.get("type"))
        item = self._item_of(event, type)
        # Some servers give every item the same index, and some change an item's id as they go.
        if (item.is_whole or not whole) and _is_another(item, fields):
            item = self._item_of(event, type, new=True)
        if whole:
            self._settle(item, fields)
        elif not item.is_whole:
            self._describe(item, fields)

    def _take_response(self, response: dict[str, Any]) -> None:
        status = response.get("status")
        if response.get("error"):
            raise error_from_event(lenient_json.encode({"error": response["error"]}))
        if status in _FAILED:
            raise ModelError(f"the server did not finish the reply (status {status!r}).")
        if status == "incomplete":
            reason = as_object(response.get("incomplete_details")).get("reason")
            self._cut_off = StopReason.REFUSAL if reason == "content_filter" else StopReason.LENGTH
        usage = as_object(response.get("usage"))
        self._tokens.take_openai_usage(usage, "input_tokens", "output_tokens")

        # Paired by type and order, since neither ids nor indices need match those of the stream.
        streamed: defaultdict[str, deque[_Item]] = defaultdict(deque)
        for item in self._items:
            streamed[item.type].append(item)
        for fields in as_objects(response.get("output")):
            type = as_text(fields.get("type"))
            self._settle(streamed[type].popleft() if streamed[type] else self._begin(type), fields)

    def _item_of(self, event: dict[str, Any], type: str, *, new: bool = False) -> _Item:
        key = (type, str(event.get("output_index")))
        if new or key not in self._latest:
            # An event without an index is about the newest item of its type.
            self._latest[key] = self._latest[type, str(None)] = self._begin(type)
        return self._latest[key]

    def _begin(self, type: str) -> _Item:
        self._items.append(_Item(type))
        limits.check_size(len(self._items), limits.MAX_PARTS, "parts")
        return self._items[-1]

    def _extend(self, item: _Item, delta: str) -> None:
        item.deltas.write(delta)
        self._count(item, item.deltas.tell())
        if item.type == "message":
            item.characters_shown += self.text.add(delta)

    def _describe(self, item: _Item, fields: dict[str, Any]) -> None:
        self._count(item, len(lenient_json.encode(fields)))
        item.fields = fields

    def _settle(self, item: _Item, fields: dict[str, Any]) -> None:
        gains_encryption = fields.get("encrypted_content") and not item.label("encrypted_content")
        if item.is_whole and not gains_encryption:
            return
        item.is_whole = True
        self._describe(item, item.fields | fields if item.type == "function_call" else fields)
        if item.type == "message":
            parts = as_objects(fields.get("content"))
            self._refused |= any(part.get("refusal") for part in parts)
            text = "".join(as_text(part.get("text") or part.get("refusal")) for part in parts)
            if text.startswith(streamed := item.deltas.getvalue()):
                self._extend(item, text.removeprefix(streamed))

    def _count(self, item: _Item, size: int) -> None:
        self._size += max(0, size - item.size)
        item.size = max(size, item.size)
        limits.check_size(self._size, limits.MAX_REPLY_CHARACTERS, "characters")

    def _calls_and_opaque_parts(self) -> tuple[tuple[ToolCall, ...], tuple[Opaque, ...]]:
        calls, reasoning, slots = [], [], []
        for item in self._items:
            if item.type == "message":
                phase = item.label("phase")
                slots.append(Slot("text", item.characters_shown, item.label("id"), phase))
            elif item.type == "function_call":
                calls.append(self._call(item))
                slots.append(Slot("call", id=item.label("id")))
            elif item.type == "reasoning" and item.is_whole:
                data = lenient_json.encode(item.fields)
                reasoning.append(Opaque(origin=self._origin, kind=item.type, data=data))
                slots.append(Slot("reasoning"))
        limits.check_size(len(calls), limits.MAX_CALLS, "tool calls")
        return tuple(calls), with_layout(reasoning, slots, self._origin)

    def _call(self, item: _Item) -> ToolCall:
        stated, streamed = arguments_text(item.fields.get("arguments")), item.deltas.getvalue()
        return finished_call(
            item.label("name"),
            (stated or streamed) if item.is_whole else (streamed or stated),
            provider_id=item.label("call_id"),
            tool_names=self._tool_names,
            cut_off=self._cut_off is not None or item.label("status") == "incomplete",
        )


def _is_another(item: _Item, fields: dict[str, Any]) -> bool:
    name = "call_id" if item.type == "function_call" else "id"
    return bool(item.fields) and item.fields.get(name) != fields.get(name)
