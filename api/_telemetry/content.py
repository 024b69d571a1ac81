"""What was said, in the JSON forms of the conventions: redacted, and then cut to size."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from greenroom.actors._runs.events import HIDDEN
from greenroom.kernel import Message, ToolCall
from greenroom.kernel._values.messages import clean_text, parse_object
from greenroom.kernel._values.text import clipped

_LONGEST_TEXT = 4096
_LONGEST_NAME = 128
_MOST_CALLS = 32
_ROOM_FOR_MESSAGES = 32 * 1024


class Content:
    """Writes the values of attributes. Images and reasoning are left out."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact

    def text(self, text: str, longest: int = _LONGEST_TEXT) -> str:
        """Redacted first, or the cut could leave half of a secret."""
        return clean_text(clipped(self._redact(text), longest))

    def result(self, message: Message) -> str:
        """The text of a message, unless it is secret."""
        return HIDDEN if message.secret else self.text(message.text)

    def arguments(self, call: ToolCall) -> str:
        """Written afresh, since a model's own escapes could disguise a secret."""
        if call.secret:
            return HIDDEN
        parsed = parse_object(call.arguments_json)
        return self.text(call.arguments_json if parsed is None else _json(parsed))

    def instructions(self, text: str) -> str | None:
        """A system prompt as a list of parts."""
        return _json([{"type": "text", "content": self.text(text)}]) if text else None

    def inputs(self, messages: Sequence[Message]) -> str:
        """As many of the newest messages as fit, so that a long conversation costs no more."""
        written: list[str] = []
        room = _ROOM_FOR_MESSAGES
        for message in reversed(messages):
            item = _json(self._message(message))
            room -= len(item)
            if room < 0 and written:
                break
            written.append(item)
        return f"[{','.join(reversed(written))}]"

    def output(self, message: Message, finish_reason: str) -> str:
        """A reply as a list of one choice."""
        return _json([self._message(message) | {"finish_reason": finish_reason}])

    def _message(self, message: Message) -> dict[str, Any]:
        text = self.result(message)
        parts: list[dict[str, Any]] = []
        if message.role == "tool":
            parts.append({"type": "tool_call_response", "id": message.call_id, "response": text})
        elif text:
            parts.append({"type": "text", "content": text})
        parts += map(self._call, message.calls[:_MOST_CALLS])
        return {"role": message.role, "parts": parts}

    def _call(self, call: ToolCall) -> dict[str, Any]:
        arguments = self.arguments(call)
        parsed = parse_object(arguments)
        return {
            "type": "tool_call",
            "id": call.id or None,
            "name": self.text(call.name, _LONGEST_NAME),
            "arguments": arguments if parsed is None else parsed,
        }


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
