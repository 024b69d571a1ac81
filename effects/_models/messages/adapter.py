"""The model object for Messages."""

from typing import Any

import msgspec

from greenroom.effects._models.endpoint import Vendor
from greenroom.effects._models.messages.history import (
    MessagesEncoder,
    joined,
    turn_began_without_thinking,
    with_breakpoints,
)
from greenroom.effects._models.messages.reply import MessagesReplyParser
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._models.remote import RemoteModel
from greenroom.effects._models.settings import ModelSettings
from greenroom.effects._models.vendors import ANTHROPIC
from greenroom.effects._models.writing.tools import TOOL_MODES, WireTools, tool_choice_for
from greenroom.kernel import History
from greenroom.kernel._values.messages import clean_text

_API_VERSION = "2023-06-01"
# The protocol demands a limit, and every model since Claude 4 allows this one.
_DEFAULT_MAX_TOKENS = 32_000
_TOKENS_AFTER_THINKING = 8_000
_SMALLEST_THINKING_BUDGET = 1024

_CACHE_CONTROLS = {True: {"type": "ephemeral"}, "1h": {"type": "ephemeral", "ttl": "1h"}}
_NO_TOOL = {"name": "no_tool", "input_schema": {"type": "object", "properties": {}}}


def _tool(name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "description": description, "input_schema": schema}


class Anthropic(RemoteModel):
    """A model served by Anthropic's Messages API, or by a compatible server.

    `base_url` and `api_key` default to `ANTHROPIC_BASE_URL` and `ANTHROPIC_API_KEY` as they stand
    now. Prompts are marked for caching unless the settings say otherwise. The other options are
    those of `OpenAIChat`.
    """

    _prefix = "anthropic"
    _path = "/v1/messages"
    _tool_shape = _tool
    _encoder_type = MessagesEncoder
    _parser_type = MessagesReplyParser

    def _vendor(self) -> Vendor:
        return ANTHROPIC

    def _headers(self) -> dict[str, str]:
        key = self._server.key
        return {"anthropic-version": _API_VERSION} | ({"x-api-key": key} if key else {})

    def _fault_in(self, settings: ModelSettings) -> str | None:
        reasoning, limit = settings.reasoning, settings.max_output_tokens
        if (settings.temperature or 0) > 1:
            return "temperature= goes from 0 to 1."
        if reasoning == "minimal":
            return "there is no effort 'minimal'. Give reasoning='low' or 'none'."
        if not isinstance(reasoning, int):
            return None
        if reasoning < _SMALLEST_THINKING_BUDGET or (limit and limit <= reasoning):
            return (
                f"a budget for reasoning= must be at least {_SMALLEST_THINKING_BUDGET}, "
                "and less than max_output_tokens."
            )
        if settings.tool_choice not in ("auto", "none"):
            return "a budget for reasoning= cannot go with a forced tool_choice=. Leave one out."
        return None

    def _fields(
        self, request: ModelRequest, messages: list[bytes], tools: WireTools
    ) -> dict[str, Any]:
        settings = self.settings
        system: dict[str, Any] = {"type": "text", "text": clean_text(request.instructions)}
        if control := _CACHE_CONTROLS.get(settings.prompt_cache):
            # Tools come before the instructions, so this one covers what all sessions share.
            system["cache_control"] = control
            messages = with_breakpoints(messages, request.messages, control)
        return {
            "model": self._model,
            "max_tokens": self._max_output_tokens(),
            "system": [system] if request.instructions.strip() else None,
            "messages": joined(messages),
            "stream": True,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "stop_sequences": settings.stop or None,
            "thinking": self._thinking(request.messages, messages),
            "output_config": self._output_config(request) or None,
            **self._tool_fields(request, tools),
        }

    def _max_output_tokens(self) -> int:
        if self.settings.max_output_tokens:
            return self.settings.max_output_tokens
        budget = self.settings.reasoning if isinstance(self.settings.reasoning, int) else 0
        default = _DEFAULT_MAX_TOKENS
        if self.context_window is not None:
            # A server refuses a request whose prompt and limit together pass its window.
            default = min(default, self.context_window // 4 or 1)
        return max(default, budget + _TOKENS_AFTER_THINKING) if budget else default

    def _thinking(self, history: History, messages: list[bytes]) -> dict[str, Any] | None:
        reasoning = self.settings.reasoning
        if isinstance(reasoning, str):
            return {"type": "disabled" if reasoning == "none" else "adaptive"}
        # A budget cannot start in the middle of a turn, such as one that another model began.
        if reasoning is None or turn_began_without_thinking(messages, history):
            return None
        return {"type": "enabled", "budget_tokens": reasoning}

    def _output_config(self, request: ModelRequest) -> dict[str, Any]:
        settings = self.settings
        config: dict[str, Any] = {}
        if isinstance(settings.reasoning, str) and settings.reasoning != "none":
            config["effort"] = settings.reasoning
        # Never by default: this format is always strict, and refuses many schemas.
        if settings.native_output and request.output_schema_json is not None:
            schema = msgspec.Raw(request.output_schema_json)
            config["format"] = {"type": "json_schema", "schema": schema}
        return config

    def _tool_fields(self, request: ModelRequest, tools: WireTools) -> dict[str, Any]:
        if not request.tools:
            # A history with calls in it is refused unless some tool is defined.
            has_calls = any(request.messages.derive(_has_calls))
            return {"tools": [_NO_TOOL], "tool_choice": {"type": "none"}} if has_calls else {}
        wanted = tool_choice_for(request, self.settings.tool_choice)
        choice: dict[str, Any] = {"type": "any" if wanted == "required" else wanted}
        if wanted not in TOOL_MODES:
            choice = {"type": "tool", "name": wanted}
        if self.settings.parallel_tool_calls is False and wanted != "none":
            choice["disable_parallel_tool_use"] = True
        return {"tools": msgspec.Raw(tools.json), "tool_choice": choice}


def _has_calls(history: History, position: int) -> bool:
    return bool(history[position].calls)
