"""Reads a Chat Completions reply."""

from collections.abc import Callable, Mapping
from typing import Any

from greenroom.effects._models import lenient_json
from greenroom.effects._models.chat.calls import Calls
from greenroom.effects._models.chat.reasoning import Reasoning
from greenroom.effects._models.classify import error_from_event
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.lenient_json import as_object, as_objects, as_text
from greenroom.effects._models.reading import limits
from greenroom.effects._models.reading.parser import ReplyParser
from greenroom.kernel import Opaque, StopReason, ToolCall

# Finish reasons that mean the model was stopped. Any other means that it had finished.
_CUT_OFF = {
    "length": StopReason.LENGTH,
    "max_tokens": StopReason.LENGTH,
    "max_output_tokens": StopReason.LENGTH,
    "model_length": StopReason.LENGTH,
    "model_context_window_exceeded": StopReason.LENGTH,
    "content_filter": StopReason.REFUSAL,
    "content_filtered": StopReason.REFUSAL,
    "prohibited_content": StopReason.REFUSAL,
    "recitation": StopReason.REFUSAL,
    "refusal": StopReason.REFUSAL,
    "safety": StopReason.REFUSAL,
    "sensitive": StopReason.REFUSAL,
}
_FAILED = {"abort", "cancelled", "error", "insufficient_system_resource", "network_error"}


class ChatReplyParser(ReplyParser):
    """Parses one Chat Completions reply."""

    def __init__(
        self, show: Callable[[str], None], *, origin: str, tool_names: Mapping[str, str]
    ) -> None:
        super().__init__(show, origin=origin, tool_names=tool_names)
        self._calls = Calls(tool_names)
        self._reasoning = Reasoning()
        self._has_choice = False

    def _take_event(self, event: dict[str, Any], name: str) -> None:
        self._take_chunk(event, streamed=True)

    def _take_document(self, document: dict[str, Any]) -> bool:
        self._take_chunk(document, streamed=False)
        return self._has_choice

    def _take_end_marker(self) -> None:
        self.done = self.complete = True

    def _calls_and_opaque_parts(self) -> tuple[tuple[ToolCall, ...], tuple[Opaque, ...]]:
        if not self._has_choice:
            raise ModelError("the reply is empty.")
        calls = self._calls.finish(cut_off=self._cut_off is not None)
        return calls, tuple(self._reasoning.parts(self._origin, self._calls.extras()))

    def _take_chunk(self, chunk: dict[str, Any], *, streamed: bool) -> None:
        self._take_usage(as_object(chunk.get("x_groq")).get("usage"))
        # Only one choice is asked for.
        for choice in as_objects(chunk.get("choices"))[:1]:
            self._take_choice(choice, streamed=streamed)
        self._take_usage(chunk.get("usage"))

    def _take_choice(self, choice: dict[str, Any], *, streamed: bool) -> None:
        if choice.get("error"):
            raise error_from_event(lenient_json.encode({"error": choice["error"]}))
        size_before = self._size()
        delta, message = as_object(choice.get("delta")), as_object(choice.get("message"))
        # A whole message that comes after deltas, or beside them, only repeats them.
        if message and not size_before and not (streamed and delta):
            self._take_delta(message, streamed=False)
        else:
            self._take_delta(delta, streamed=streamed)
        limits.check_size(self._size(), limits.MAX_REPLY_CHARACTERS, "characters")
        self._has_choice = True
        self._take_usage(choice.get("usage"))

        # Gemini adds a cause, as in "content_filter: RECITATION".
        reason = as_text(choice.get("finish_reason")).partition(":")[0].strip().lower()
        if reason in _FAILED:
            raise ModelError(f"the server gave up on the reply (finish reason {reason!r}).")
        self._cut_off = self._cut_off or _CUT_OFF.get(reason)
        if reason not in ("", "null"):
            self.complete = True
        elif self._size() > size_before:
            self.complete = False  # An earlier finish reason was premature.

    def _take_delta(self, delta: dict[str, Any], *, streamed: bool) -> None:
        self._reasoning.add(delta, streamed=streamed)
        content = delta.get("content")
        self.text.add(as_text(content))
        for part in as_objects(content):
            if part.get("type") == "thinking":
                self._reasoning.add_text("thinking", _plain_text(part.get("thinking")))
            else:
                self.text.add(as_text(part.get("text")))
        refusal = as_text(delta.get("refusal"))
        if self._refused or refusal.strip():
            self._refused = True
            self.text.add(refusal)
        for entry in as_objects(delta.get("tool_calls")):
            self._calls.add(entry, streamed=streamed)

    def _take_usage(self, value: object) -> None:
        if usage := as_object(value):
            self._tokens.take_openai_usage(usage, "prompt_tokens", "completion_tokens")

    def _size(self) -> int:
        return len(self.text) + self._calls.characters + self._reasoning.characters


def _plain_text(content: object) -> str:
    return as_text(content) or "".join(as_text(part.get("text")) for part in as_objects(content))
