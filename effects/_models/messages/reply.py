"""Reads a Messages reply."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from io import StringIO
from typing import Any

from attrs import evolve

from greenroom.effects._models import lenient_json
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.layout import Slot, with_layout
from greenroom.effects._models.lenient_json import as_object, as_objects, as_text
from greenroom.effects._models.reading import limits
from greenroom.effects._models.reading.calls import arguments_text, finished_call
from greenroom.effects._models.reading.parser import ReplyParser
from greenroom.effects._models.reading.usage import count
from greenroom.kernel import Opaque, StopReason, ToolCall

THINKING_TYPES = ("thinking", "redacted_thinking")

# Stop reasons that mean the model was stopped. Any other means that it had finished.
_CUT_OFF = {
    "max_tokens": StopReason.LENGTH,
    "model_context_window_exceeded": StopReason.LENGTH,
    "pause_turn": StopReason.LENGTH,
    "refusal": StopReason.REFUSAL,
}
# The field that each type of delta brings a piece of.
_GROWING_FIELD = {
    "text_delta": "text",
    "input_json_delta": "partial_json",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
}


class _Block:
    """One block of the content."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.type = as_text(fields.get("type"))
        self.fields = fields
        self.deltas: defaultdict[str, StringIO] = defaultdict(StringIO)
        self.characters_shown = 0

    def whole(self) -> dict[str, Any]:
        grown = {
            name: as_text(self.fields.get(name)) + pieces.getvalue()
            for name, pieces in self.deltas.items()
        }
        return {"type": self.type} | self.fields | grown


class MessagesReplyParser(ReplyParser):
    """Parses one Messages reply. Blocks of the server's own tools are passed over."""

    def __init__(
        self, show: Callable[[str], None], *, origin: str, tool_names: Mapping[str, str]
    ) -> None:
        super().__init__(show, origin=origin, tool_names=tool_names)
        self._blocks: list[_Block] = []
        self._by_index: dict[str, _Block] = {}
        self._uncached_tokens: int | None = None
        self._size = 0

    def _take_event(self, event: dict[str, Any], name: str) -> None:
        index = str(event.get("index"))
        if name == "content_block_delta":
            self._take_delta(index, as_object(event.get("delta")))
        elif name == "content_block_start":
            self._by_index[index] = self._begin(as_object(event.get("content_block")))
        elif name == "message_start":
            if self._blocks:
                raise ModelError("the server began a second reply in the middle of the first.")
            self._take_message(as_object(event.get("message")))
        elif name == "message_delta":
            self._take_stop_reason(as_object(event.get("delta")))
            self._take_usage(as_object(event.get("usage")))
        elif name == "message_stop":
            self.done = self.complete = True

    def _take_document(self, document: dict[str, Any]) -> bool:
        if is_reply := isinstance(document.get("content"), list):
            self._take_message(document)
            self._take_stop_reason(document)
        return is_reply

    def _take_message(self, message: dict[str, Any]) -> None:
        for fields in as_objects(message.get("content")):
            self._begin(fields)
        self._take_usage(as_object(message.get("usage")))

    def _begin(self, fields: dict[str, Any]) -> _Block:
        block = _Block(fields)
        self._blocks.append(block)
        limits.check_size(len(self._blocks), limits.MAX_PARTS, "parts")
        self._count(lenient_json.encode(fields))
        if block.type == "text":
            block.characters_shown += self.text.add(as_text(fields.get("text")))
        return block

    def _take_delta(self, index: str, delta: dict[str, Any]) -> None:
        name = _GROWING_FIELD.get(as_text(delta.get("type")))
        if name is None:
            return
        if index not in self._by_index:
            # Dropping it could run a call without its arguments.
            if name != "text":
                raise ModelError("the reply continues a block that it never began.")
            self._by_index[index] = self._begin({"type": "text"})
        block, piece = self._by_index[index], as_text(delta.get(name))
        self._count(piece)
        if name == "text":
            block.characters_shown += self.text.add(piece)
        else:
            block.deltas[name].write(piece)

    def _take_stop_reason(self, fields: dict[str, Any]) -> None:
        reason = as_text(fields.get("stop_reason"))
        if reason == "schema_enforcement_failed":
            raise ModelError("the server could not keep the reply to its schema.")
        self._cut_off = self._cut_off or _CUT_OFF.get(reason)
        self.complete |= bool(reason)

    def _take_usage(self, usage: dict[str, Any]) -> None:
        tokens = self._tokens
        tokens.output = count(usage.get("output_tokens"), tokens.output)
        tokens.cached = count(usage.get("cache_read_input_tokens")) or tokens.cached
        tokens.cache_write = count(usage.get("cache_creation_input_tokens")) or tokens.cache_write
        # Some servers put a zero in the event that does not have the count.
        uncached = count(usage.get("input_tokens"), self._uncached_tokens)
        if uncached is not None:
            self._uncached_tokens = uncached or self._uncached_tokens or 0
            tokens.input = self._uncached_tokens + tokens.cached + tokens.cache_write

    def _count(self, text: str) -> None:
        self._size += len(text)
        limits.check_size(self._size, limits.MAX_REPLY_CHARACTERS, "characters")

    def _calls_and_opaque_parts(self) -> tuple[tuple[ToolCall, ...], tuple[Opaque, ...]]:
        calls, thinking, slots = [], [], []
        for block in self._blocks:
            if block.type == "text":
                slots.append(Slot("text", block.characters_shown))
            elif block.type == "tool_use":
                calls.append(self._call(block))
                slots.append(Slot("call"))
            elif block.type in THINKING_TYPES:
                data = lenient_json.encode(block.whole())
                thinking.append(Opaque(origin=self._origin, kind=block.type, data=data))
                slots.append(Slot("reasoning"))
        limits.check_size(len(calls), limits.MAX_CALLS, "tool calls")
        return tuple(calls), with_layout(thinking, slots, self._origin)

    def _call(self, block: _Block) -> ToolCall:
        streamed = block.deltas["partial_json"].getvalue()
        cut_off = self._cut_off is not None and block is self._blocks[-1]
        call = finished_call(
            as_text(block.fields.get("name")),
            streamed or arguments_text(block.fields.get("input")),
            provider_id=as_text(block.fields.get("id")),
            tool_names=self._tool_names,
            cut_off=cut_off,
        )
        # `input` is a valid object even where the model had written only a part of it.
        if (cut_off and not streamed) or self._cut_off is StopReason.REFUSAL:
            return evolve(call, unfinished=True)
        return call
