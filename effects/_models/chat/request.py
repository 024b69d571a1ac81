"""Writes requests that a provider accepts, whatever an earlier reply left in the history."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec
from attrs import field, frozen

from greenroom.effects._models.aliases import CallIds, digest, wire_name
from greenroom.effects._models.chat.reasoning import fields_to_return
from greenroom.effects._models.lenient_json import is_strict_object
from greenroom.kernel import History, Message, ToolCall, ToolSpec
from greenroom.kernel._values.messages import clean_text

# Several providers refuse a message without content.
_IN_PLACE_OF_NOTHING = {"user": "(empty)", "assistant": "(no reply)", "tool": "(no output)"}
_NO_REPLY = msgspec.json.encode({"role": "assistant", "content": _IN_PLACE_OF_NOTHING["assistant"]})

# Wherever they are hosted, Mistral's models want call ids of nine letters and digits, and a
# reply before each user message, which a cancelled run does not leave.
_MISTRAL = re.compile(r"(mi|mini|magi|code|dev)stral|[mp]ixtral", re.IGNORECASE)
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")


@frozen
class WireTools:
    """A list of tools as JSON, and the real name behind each name in it."""

    json: bytes
    names: Mapping[str, str]


@lru_cache(maxsize=1024)
def encode_tools(specs: tuple[ToolSpec, ...]) -> WireTools:
    """Encode a list of tools, once for all the requests that offer it."""
    functions = [
        {
            "name": wire_name(spec.name),
            "description": spec.description,
            "parameters": {"type": "object", "properties": {}, **spec.schema},
        }
        for spec in specs
    ]
    return WireTools(
        msgspec.json.encode([{"type": "function", "function": function} for function in functions]),
        {wire_name(spec.name): spec.name for spec in specs},
    )


@frozen(kw_only=True)
class RequestEncoder:
    """Encodes requests to one model. Equal encoders share the messages they have encoded."""

    model: str
    origin: str
    _is_mistral: bool = field(init=False)

    @_is_mistral.default
    def _recognise_mistral(self) -> bool:
        return _MISTRAL.search(self.origin) is not None

    def encode(self, instructions: str, history: History, tools: WireTools) -> bytes:
        """The body of a streaming request."""
        messages = list(history.derive(self))
        if instructions.strip():
            system = {"role": "system", "content": clean_text(instructions)}
            messages.insert(0, msgspec.json.encode(system))
        body = {
            "model": self.model,
            "messages": msgspec.Raw(b"[%b]" % b",".join(messages)),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if tools.names:
            body["tools"] = msgspec.Raw(tools.json)
        return msgspec.json.encode(body)

    def __call__(self, history: History, position: int) -> bytes:
        """One message of `history` as JSON, after any that must be put before it."""
        message = history[position]
        text = message.text if message.text.strip() else None
        fields: dict[str, Any] = {
            "role": message.role,
            "content": text if text or message.calls else _IN_PLACE_OF_NOTHING[message.role],
        }
        if message.role == "assistant":
            fields |= self._assistant_fields(message, position, CallIds.of(history))
        elif message.role == "tool":
            fields["tool_call_id"] = self._fit(CallIds.of(history).look_up(message.call_id or ""))
        elif self._is_mistral and position and history[position - 1].role != "assistant":
            return _NO_REPLY + b"," + msgspec.json.encode(fields)
        return msgspec.json.encode(fields)

    def _assistant_fields(self, message: Message, position: int, ids: CallIds) -> dict[str, Any]:
        fields, call_fields = fields_to_return(message.opaque, self.origin)
        if message.calls:
            fields["tool_calls"] = [
                {
                    "id": self._fit(ids.assign(call, (position, number))),
                    "type": "function",
                    "function": {"name": wire_name(call.name), "arguments": _arguments(call)},
                    **call_fields.get(str(number), {}),
                }
                for number, call in enumerate(message.calls)
            ]
        return fields

    def _fit(self, call_id: str) -> str:
        if self._is_mistral and not _MISTRAL_ID.fullmatch(call_id):
            return digest(call_id, 9)
        return call_id


def _arguments(call: ToolCall) -> str:
    if call.unfinished or not is_strict_object(call.arguments_json):
        return "{}"
    return call.arguments_json
