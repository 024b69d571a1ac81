"""Reads a Chat Completions reply as it arrives, without I/O."""

from collections.abc import Callable, Mapping
from io import StringIO
from typing import Any

from greenroom.effects._models import lenient_json, limits
from greenroom.effects._models.chat.calls import Calls
from greenroom.effects._models.chat.reasoning import Reasoning
from greenroom.effects._models.classify import error_from_event
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.lenient_json import as_object, as_objects, as_text
from greenroom.effects._models.sse import BodyDecoder, Document, Event
from greenroom.kernel import FailureKind, Reply, StopReason
from greenroom.kernel._values.messages import clean_text

_MAX_TOKENS = 10**9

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


class ChatReplyParser:
    """Parses one reply, streamed or not. `feed` and `finish` raise only `ModelError`.

    The text passed to `show` adds up to the reply's. Opaque parts are marked with `origin`, and
    `tool_names` maps the names that were offered to the real ones.
    """

    def __init__(
        self, show: Callable[[str], None], *, origin: str, tool_names: Mapping[str, str]
    ) -> None:
        self.done = False
        self.complete = False
        self._show = show
        self._origin = origin
        self._body = BodyDecoder()
        self._text = StringIO()
        self._half_character = ""
        self._calls = Calls(tool_names)
        self._reasoning = Reasoning()
        self._has_choice = False
        self._refused = False
        self._cut_off: StopReason | None = None
        self._input_tokens: int | None = None
        self._output_tokens: int | None = None

    def feed(self, data: bytes) -> None:
        """Take the next part of the body. Whatever follows `[DONE]` is ignored."""
        if self.done:
            return
        for event in self._body.feed(data):
            self._take_event(event)
            if self.done:
                break

    def finish(self) -> Reply:
        """The reply, now that the body has ended."""
        for rest in () if self.done else self._body.finish():
            if isinstance(rest, Document):
                self._take_document(rest.text)
            else:
                self._take_event(rest)
        if not (self.done or self.complete):
            raise ModelError(
                "the reply ended before the model had finished.", kind=FailureKind.CONNECTION
            )
        if not self._has_choice:
            raise ModelError("the reply is empty.")
        self._emit(self._half_character)
        calls = self._calls.finish(cut_off=self._cut_off is not None)
        ending = StopReason.TOOL_CALLS if calls else StopReason.END
        return Reply(
            text=self._text.getvalue(),
            calls=calls,
            opaque=tuple(self._reasoning.parts(self._origin, self._calls.extras())),
            stop=self._cut_off or (StopReason.REFUSAL if self._refused else ending),
            input_tokens=self._input_tokens,
            output_tokens=self._output_tokens,
        )

    def _take_event(self, event: Event) -> None:
        data = event.data.strip()
        if event.name == "error":
            raise error_from_event(data)
        if data == "[DONE]":
            self.done = True
        elif data:
            try:
                chunk = lenient_json.decode(data)
            except ValueError as error:
                # Skipping a chunk could drop a piece from the middle of a call's arguments.
                if event.terminated and (event.name == "message" or data.startswith("{")):
                    raise _unreadable(data, error) from None
            else:
                self._take_chunk(as_object(chunk), data, streamed=True)

    def _take_document(self, text: str) -> None:
        try:
            document = as_object(lenient_json.decode(text))
        except ValueError as error:
            raise _unreadable(text, error) from None
        self._take_chunk(document, text, streamed=False)
        if not self._has_choice:
            raise error_from_event(text)
        self.done = True

    def _take_chunk(self, chunk: dict[str, Any], text: str, *, streamed: bool) -> None:
        if chunk.get("error") or "error" in (chunk.get("object"), chunk.get("type")):
            raise error_from_event(text)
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
        self._add_text(as_text(content))
        for part in as_objects(content):
            if part.get("type") == "thinking":
                self._reasoning.add_text("thinking", _plain_text(part.get("thinking")))
            else:
                self._add_text(as_text(part.get("text")))
        refusal = as_text(delta.get("refusal"))
        if self._refused or refusal.strip():
            self._refused = True
            self._add_text(refusal)
        for entry in as_objects(delta.get("tool_calls")):
            self._calls.add(entry, streamed=streamed)

    def _take_usage(self, value: object) -> None:
        if usage := as_object(value):
            self._input_tokens = _count(usage.get("prompt_tokens"), self._input_tokens)
            self._output_tokens = _count(usage.get("completion_tokens"), self._output_tokens)

    def _add_text(self, text: str) -> None:
        if not text:
            return
        text, self._half_character = self._half_character + text, ""
        # A server that counts in UTF-16 may split a surrogate pair between two chunks.
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._half_character = text[:-1], text[-1]
        self._emit(text)

    def _emit(self, text: str) -> None:
        if text := clean_text(text):
            self._text.write(text)
            self._show(text)

    def _size(self) -> int:
        return self._text.tell() + self._calls.characters + self._reasoning.characters


def _plain_text(content: object) -> str:
    return as_text(content) or "".join(as_text(part.get("text")) for part in as_objects(content))


def _count(value: object, otherwise: int | None) -> int | None:
    return value if type(value) is int and 0 <= value <= _MAX_TOKENS else otherwise


def _unreadable(text: str, error: ValueError) -> ModelError:
    return ModelError(f"the reply is not usable JSON ({error}): {text}")
