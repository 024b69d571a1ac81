"""A history as Messages turns.

The protocol has two roles, which alternate, so several messages may share a turn. Each message is
encoded as its blocks, after whatever closes the turn before and opens its own. It therefore ends
with the brace of its last block, which is where a cache breakpoint goes.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import msgspec
from attrs import frozen

from greenroom.effects._models.layout import in_written_order
from greenroom.effects._models.messages.reply import THINKING_TYPES
from greenroom.effects._models.writing.aliases import CallIds, digest, wire_name
from greenroom.effects._models.writing.history import HistoryEncoder, wire_arguments, wire_text
from greenroom.kernel import History, Image, Message, Opaque, ToolCall

_CALL_ID = re.compile(r"[A-Za-z0-9_-]+")
# One that is larger would have every later request of its session refused.
_MAX_IMAGE_CHARACTERS = 5 * 2**20
_TOO_LARGE = "(An image was left out: it is larger than this model's limit of 3.75 MiB.)"

_OPEN_USER_TURN = b'{"role":"user","content":['
_OPEN_ASSISTANT_TURN = b'{"role":"assistant","content":['
_CLOSE_TURN = b"]}"
_THINKING_FIRST = re.compile(rb'[^[]*\[\{"type":"(redacted_)?thinking"')


@frozen(kw_only=True)
class MessagesEncoder(HistoryEncoder):
    """Encodes a message as its share of the turns. `joined` puts the shares together."""

    def __call__(self, history: History, position: int) -> bytes:
        message = history[position]
        is_reply = message.role == "assistant"
        blocks = b",".join(map(msgspec.json.encode, self._blocks(history, position)))
        if position and is_reply == (history[position - 1].role == "assistant"):
            return b"," + blocks
        opening = _OPEN_ASSISTANT_TURN if is_reply else _OPEN_USER_TURN
        return (_CLOSE_TURN + b"," if position else b"") + opening + blocks

    def _blocks(self, history: History, position: int) -> Iterator[object]:
        message = history[position]
        if message.role == "user":
            yield from _content(message)
        elif message.role == "tool":
            yield _result(message, CallIds.of(history).look_up(message.call_id or ""))
        else:
            yield from self._reply(message, position, CallIds.of(history))

    def _reply(self, message: Message, position: int, ids: CallIds) -> Iterator[object]:
        thinking = [part for part in self.reasoning_of(message) if part.kind in THINKING_TYPES]
        parts = in_written_order(message, thinking, self.origin)
        if not parts:
            yield _text(wire_text(message))
        numbers = count()
        for _, part in parts:
            if isinstance(part, Opaque):
                yield msgspec.Raw(part.data)
            elif isinstance(part, ToolCall):
                yield _call(part, ids.assign(part, (position, next(numbers))))
            else:
                yield _text(part)


def joined(messages: list[bytes]) -> msgspec.Raw:
    """The array of turns that the encoded messages make."""
    return msgspec.Raw(b"".join([b"[", *messages, _CLOSE_TURN if messages else b"", b"]"]))


def with_breakpoints(
    messages: list[bytes], history: History, control: Mapping[str, str]
) -> list[bytes]:
    """Mark where this request ends, to be cached, and where the one before it did, to be read.

    The server looks only twenty blocks back for an earlier entry, and a turn may have more.
    """
    stable = _stable_length(history)
    newest_first = range(stable - 1, 0, -1)
    last_reply = next((n for n in newest_first if history[n].role == "assistant"), 0)
    mark = b',"cache_control":%b}' % msgspec.json.encode(control)
    marked = messages.copy()
    for end in {last_reply, stable} - {0}:
        marked[end - 1] = marked[end - 1].removesuffix(b"}") + mark
    return marked


def turn_began_without_thinking(messages: list[bytes], history: History) -> bool:
    """Whether the model is amid calls, and its first reply to the user goes without thinking."""
    start = stable = _stable_length(history)
    while start and history[start - 1].role != "user":
        start -= 1
    return start < stable and not _THINKING_FIRST.match(messages[start])


def _stable_length(history: History) -> int:
    return len(history) - (history.state_turn is not None)


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _content(message: Message) -> list[dict[str, Any]]:
    if message.images and not message.text.strip():
        return [*map(_image, message.images)]
    return [_text(wire_text(message)), *map(_image, message.images)]


def _image(image: Image) -> dict[str, Any]:
    if image.url:
        return {"type": "image", "source": {"type": "url", "url": image.url}}
    if len(image.base64) > _MAX_IMAGE_CHARACTERS:
        return _text(_TOO_LARGE)
    source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
    return {"type": "image", "source": source}


def _call(call: ToolCall, call_id: str) -> dict[str, Any]:
    return {
        "type": "tool_use",
        "id": _fit(call_id),
        "name": wire_name(call.name),
        "input": msgspec.Raw(wire_arguments(call)),
    }


def _result(message: Message, call_id: str) -> dict[str, Any]:
    block = {"type": "tool_result", "tool_use_id": _fit(call_id), "content": _content(message)}
    # A result that is marked as an error may hold only text.
    return block | {"is_error": True} if message.is_error and not message.images else block


def _fit(call_id: str) -> str:
    return call_id if _CALL_ID.fullmatch(call_id) else f"call_{digest(call_id, 24)}"
