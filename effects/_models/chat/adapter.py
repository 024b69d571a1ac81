"""The model object for Chat Completions."""

import re
from typing import Any

import msgspec

from greenroom.effects._models.chat.history import ChatEncoder
from greenroom.effects._models.chat.reply import ChatReplyParser
from greenroom.effects._models.endpoint import Vendor
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._models.remote import RemoteModel
from greenroom.effects._models.settings import ModelSettings
from greenroom.effects._models.vendors import OPENAI
from greenroom.effects._models.writing.body import json_array
from greenroom.effects._models.writing.output import openai_output_format
from greenroom.effects._models.writing.tools import TOOL_MODES, WireTools, tool_choice_for
from greenroom.kernel._values.messages import clean_text

# Wherever they are hosted, these refuse `max_tokens`, the only name that many other servers know.
_OPENAI_REASONER = re.compile(r"gpt-[5-9]|o[1-9]")


def _tool(name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


class OpenAIChat(RemoteModel):
    """A model served by OpenAI's Chat Completions API, or by any compatible server.

    `base_url` and `api_key` default to `OPENAI_BASE_URL` and `OPENAI_API_KEY` as they stand now.
    Only OpenAI's own server is known to need a key. A `user:password@` in the URL is sent as
    Basic authentication, in place of the key. `timeout` is in seconds, for each attempt.
    """

    _prefix = "openai"
    _path = "/chat/completions"
    _tool_shape = _tool
    _encoder_type = ChatEncoder
    _parser_type = ChatReplyParser

    def _vendor(self) -> Vendor:
        return OPENAI

    def _fault_in(self, settings: ModelSettings) -> str | None:
        if isinstance(settings.reasoning, int):
            return "reasoning= takes an effort such as 'low', not a number of tokens."
        return None

    def _fields(
        self, request: ModelRequest, messages: list[bytes], tools: WireTools
    ) -> dict[str, Any]:
        settings, own_server = self.settings, self._server.is_vendors_own
        if request.instructions.strip():
            system = {"role": "system", "content": clean_text(request.instructions)}
            messages = [msgspec.json.encode(system), *messages]
        renamed = own_server or _OPENAI_REASONER.match(self._model)
        output = openai_output_format(
            request.output_schema_json,
            wanted=settings.native_output,
            model=self._model,
            own_server=own_server,
        )
        return {
            "model": self._model,
            "messages": json_array(messages),
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "max_completion_tokens" if renamed else "max_tokens": settings.max_output_tokens,
            "stop": settings.stop or None,
            "reasoning_effort": settings.reasoning,
            "response_format": output and {"type": "json_schema", "json_schema": output},
            **self._tool_fields(request, tools),
        }

    def _tool_fields(self, request: ModelRequest, tools: WireTools) -> dict[str, Any]:
        if not request.tools:
            return {}
        choice = tool_choice_for(request, self.settings.tool_choice)
        fields: dict[str, Any] = {
            "tools": msgspec.Raw(tools.json),
            "parallel_tool_calls": self.settings.parallel_tool_calls,
        }
        if choice not in TOOL_MODES:
            fields["tool_choice"] = {"type": "function", "function": {"name": choice}}
        elif choice != "auto":
            fields["tool_choice"] = choice
        return fields
