"""The model object for Responses."""

import re
from typing import Any

import msgspec

from greenroom.effects._models.endpoint import Vendor
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._models.remote import RemoteModel
from greenroom.effects._models.responses.history import ResponsesEncoder
from greenroom.effects._models.responses.reply import ResponsesReplyParser
from greenroom.effects._models.settings import ModelSettings
from greenroom.effects._models.vendors import OPENAI
from greenroom.effects._models.writing.body import json_array
from greenroom.effects._models.writing.output import openai_output_format
from greenroom.effects._models.writing.tools import TOOL_MODES, WireTools, tool_choice_for
from greenroom.kernel._values.messages import clean_text

# These refuse a request that asks for encrypted reasoning.
_DOES_NOT_REASON = re.compile(r"gpt-[34]|gpt-5-chat")


def _tool(name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    # Left to itself, the server turns strict mode on and makes every optional argument required.
    function = {"name": name, "description": description, "parameters": schema, "strict": False}
    return {"type": "function", **function}


class OpenAIResponses(RemoteModel):
    """A model served by OpenAI's Responses API, or by a compatible server.

    The server is asked to store nothing: reasoning comes back encrypted and is kept in the
    history. The options and environment variables are those of `OpenAIChat`.
    """

    _prefix = "openai-responses"
    _path = "/responses"
    _tool_shape = _tool
    _encoder_type = ResponsesEncoder
    _parser_type = ResponsesReplyParser

    def _vendor(self) -> Vendor:
        return OPENAI

    def _fault_in(self, settings: ModelSettings) -> str | None:
        if isinstance(settings.reasoning, int):
            return "reasoning= takes an effort such as 'low', not a number of tokens."
        if settings.stop:
            return "the protocol has no stop sequences. Leave out stop=, or use OpenAIChat."
        return None

    def _fields(
        self, request: ModelRequest, messages: list[bytes], tools: WireTools
    ) -> dict[str, Any]:
        settings, instructions = self.settings, request.instructions
        reasons = not _DOES_NOT_REASON.search(self._model)
        output = openai_output_format(
            request.output_schema_json,
            wanted=settings.native_output,
            model=self._model,
            own_server=self._server.is_vendors_own,
        )
        return {
            "model": self._model,
            "instructions": clean_text(instructions) if instructions.strip() else None,
            "input": json_array(messages),
            "stream": True,
            "store": False,
            "include": ["reasoning.encrypted_content"] if reasons else None,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "max_output_tokens": settings.max_output_tokens,
            "reasoning": settings.reasoning and {"effort": settings.reasoning},
            "text": output and {"format": {"type": "json_schema", **output}},
            **self._tool_fields(request, tools),
        }

    def _tool_fields(self, request: ModelRequest, tools: WireTools) -> dict[str, Any]:
        if not request.tools:
            return {}
        choice = tool_choice_for(request, self.settings.tool_choice)
        return {
            "tools": msgspec.Raw(tools.json),
            "tool_choice": choice if choice in TOOL_MODES else {"type": "function", "name": choice},
            "parallel_tool_calls": self.settings.parallel_tool_calls,
        }
