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
        self._size = 0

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
        if groq := chunk.get("x_groq"):
            self._take_usage(as_object(groq).get("usage"))
        if choices := as_objects(chunk.get("choices")):
            self._take_choice(choices[0], streamed=streamed)  # Only one is asked for.
        self._take_usage(chunk.get("usage"))

    def _take_choice(self, choice: dict[str, Any], *, streamed: bool) -> None:
        if choice.get("error"):
            raise error_from_event(lenient_json.encode({"error": choice["error"]}))
        size_before = self._size
        delta, message = as_object(choice.get("delta")), as_object(choice.get("message"))
        # A whole message that comes after deltas, or beside them, only repeats them.
        if message and not size_before and not (streamed and delta):
            self._take_delta(message, streamed=False)
        else:
            self._take_delta(delta, streamed=streamed)
        self._size = len(self.text) + self._calls.characters + self._reasoning.characters
        limits.check_size(self._size, limits.MAX_REPLY_CHARACTERS, "characters")
        self._has_choice = True
        self._take_usage(choice.get("usage"))
        if self._size > size_before:
            self.complete = False  # Any earlier finish reason was premature.
        if reason := choice.get("finish_reason"):
            self._take_finish_reason(as_text(reason))

    def _take_finish_reason(self, text: str) -> None:
        # Gemini adds a cause, as in "content_filter: RECITATION".
        reason = text.partition(":")[0].strip().lower()
        if reason in _FAILED:
            raise ModelError(f"the server gave up on the reply (finish reason {reason!r}).")
        self._cut_off = self._cut_off or _CUT_OFF.get(reason)
        if reason not in ("", "null"):
            self.complete = True

    def _take_delta(self, delta: dict[str, Any], *, streamed: bool) -> None:
        self._reasoning.add(delta, streamed=streamed)
        if content := delta.get("content"):
            self._take_content(content)
        if refusal := delta.get("refusal"):
            self._take_refusal(as_text(refusal))
        for entry in as_objects(delta.get("tool_calls")):
            self._calls.add(entry, streamed=streamed)

    def _take_content(self, content: object) -> None:
        if isinstance(content, str):
            self.text.add(content)
            return
        for part in as_objects(content):
            if part.get("type") == "thinking":
                self._reasoning.add_text("thinking", _plain_text(part.get("thinking")))
            else:
                self.text.add(as_text(part.get("text")))

    def _take_refusal(self, refusal: str) -> None:
        if self._refused or refusal.strip():
            self._refused = True
            self.text.add(refusal)

    def _take_usage(self, usage: object) -> None:
        if usage and isinstance(usage, dict):
            self._tokens.take_openai_usage(usage, "prompt_tokens", "completion_tokens")


def _plain_text(content: object) -> str:
    return as_text(content) or "".join(as_text(part.get("text")) for part in as_objects(content))
