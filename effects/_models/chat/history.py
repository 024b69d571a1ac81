"""A history as Chat Completions messages."""

import re
from typing import Any

import msgspec
from attrs import field, frozen

from greenroom.effects._models.chat.reasoning import fields_to_return, stand_ins
from greenroom.effects._models.writing.aliases import CallIds, digest, wire_name
from greenroom.effects._models.writing.history import (
    IN_PLACE_OF_NOTHING,
    HistoryEncoder,
    image_url,
    wire_arguments,
    wire_text,
)
from greenroom.kernel import History, Image, Message

_NO_REPLY = {"role": "assistant", "content": IN_PLACE_OF_NOTHING["assistant"]}

# Wherever they are hosted, Mistral's models want call ids of nine letters and digits, and a
# reply before each user message, which a cancelled run does not leave.
_MISTRAL = re.compile(r"(mi|mini|magi|code|dev)stral|[mp]ixtral", re.IGNORECASE)
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")


@frozen(kw_only=True)
class ChatEncoder(HistoryEncoder):
    """Encodes a message, together with any that must be put before or after it."""

    _is_mistral: bool = field(init=False)

    @_is_mistral.default
    def _recognise_mistral(self) -> bool:
        return _MISTRAL.search(self.origin) is not None

    def __call__(self, history: History, position: int) -> bytes:
        message = history[position]
        if message.role == "assistant":
            return msgspec.json.encode(self._assistant(message, position, CallIds.of(history)))
        if message.role == "tool":
            entries = self._result(history, position)
        else:
            follows_no_reply = position > 0 and history[position - 1].role != "assistant"
            entries = self._user(_user_content(message), follows_no_reply=follows_no_reply)
        return b",".join(map(msgspec.json.encode, entries))

    def _user(self, content: object, *, follows_no_reply: bool) -> list[dict[str, Any]]:
        entry = {"role": "user", "content": content}
        return [_NO_REPLY, entry] if follows_no_reply and self._is_mistral else [entry]

    def _assistant(self, message: Message, position: int, ids: CallIds) -> dict[str, Any]:
        fields, call_fields = fields_to_return(self.reasoning_of(message))
        if not message.calls:
            return {"role": "assistant", "content": wire_text(message), **fields}
        required, required_on_calls = stand_ins(self.origin)
        call_fields = required_on_calls | call_fields
        calls = [
            {
                "id": self._fit(ids.assign(call, (position, number))),
                "type": "function",
                "function": {"name": wire_name(call.name), "arguments": wire_arguments(call)},
                **call_fields.get(str(number), {}),
            }
            for number, call in enumerate(message.calls)
        ]
        text = message.text if message.text.strip() else None
        return {"role": "assistant", "content": text, **required, **fields, "tool_calls": calls}

    def _result(self, history: History, position: int) -> list[dict[str, Any]]:
        """A tool message cannot hold an image, and nothing may come between two results.

        So the images of a turn follow its last result, in a user message.
        """
        message, ids = history[position], CallIds.of(history)
        text = wire_text(message)
        if message.images:
            text = f"{message.text}\n(This result's images follow the tool results.)".lstrip()
        call_id = self._fit(ids.look_up(message.call_id or ""))
        entry = {"role": "tool", "content": text, "tool_call_id": call_id}

        parts: list[dict[str, Any]] = []
        for result in _results_if_last(history, position):
            if result.images:
                call_id = self._fit(ids.look_up(result.call_id or ""))
                label = f"Images returned by tool call {call_id}, not sent by the user:"
                parts += [{"type": "text", "text": label}, *map(_image, result.images)]
        return [entry, *self._user(parts, follows_no_reply=True)] if parts else [entry]

    def _fit(self, call_id: str) -> str:
        if self._is_mistral and not _MISTRAL_ID.fullmatch(call_id):
            return digest(call_id, 9)
        return call_id


def _results_if_last(history: History, position: int) -> list[Message]:
    """All the results of a turn if the one at `position` completes them, else none."""
    caller = position
    while caller > 0 and history[caller].role == "tool":
        caller -= 1
    is_last = position - caller == len(history[caller].calls)
    return history[caller + 1 : position + 1] if is_last else []


def _user_content(message: Message) -> object:
    if not message.images:
        return wire_text(message)
    text = [{"type": "text", "text": message.text}] if message.text.strip() else []
    return [*text, *map(_image, message.images)]


def _image(image: Image) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": image_url(image)}}
