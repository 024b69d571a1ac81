"""Tools, as the kernel knows them."""

from typing import Any

from attrs import field, frozen

from greenroom.kernel._values.amounts import NOTHING, Amounts
from greenroom.kernel._values.budgets import Usage
from greenroom.kernel._values.children import PLAIN_TERMS, ChildTerms, HandoffTerms
from greenroom.kernel._values.history import History
from greenroom.kernel._values.messages import (
    Reply,
    characters_in,
    clean_text,
    parse_object,
)
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN


@frozen(kw_only=True)
class ToolSpec:
    """A tool as it is offered to a model. A call to a `sub_agent` starts a child session.

    No model is told the rest. A `meta` tool is one of the runtime's own, which no skill hides.
    Neither it nor a `polling` one trips the repeat fuse. One that is not `mounted` is not offered
    until it is, and `part_of` is the capability that it comes with, as in "mcp_server:github".
    """

    name: str
    description: str = field(default="", converter=clean_text)
    schema_json: str = '{"type":"object","properties":{}}'
    sub_agent: bool = False
    capability: str = ""
    cost: Amounts = NOTHING
    secret: bool = False
    meta: bool = False
    polling: bool = False
    mounted: bool = True
    part_of: str = ""
    child: ChildTerms = PLAIN_TERMS
    handoff: HandoffTerms | None = None

    @property
    def schema(self) -> dict[str, Any]:
        """A fresh copy of the JSON Schema of the arguments."""
        return parse_object(self.schema_json) or {}


def tool_named(name: str, tools: tuple[ToolSpec, ...]) -> ToolSpec | None:
    """The first of them with this name."""
    for tool in tools:
        if tool.name == name:
            return tool
    return None


def fixed_tokens(instructions: str, tools: tuple[ToolSpec, ...]) -> int:
    """The estimated size of all of a prompt but its messages."""
    characters = len(instructions)
    for tool in tools:
        characters += len(tool.description) + len(tool.schema_json)
    return characters // CHARACTERS_PER_TOKEN


def usage_of(
    reply: Reply,
    instructions: str,
    messages: History,
    tools: tuple[ToolSpec, ...],
    cost: float | None = None,
) -> Usage:
    """What a model call used: the provider's figures where it gave them, else estimates."""
    input_tokens, output_tokens = reply.input_tokens, reply.output_tokens
    if input_tokens is None:
        input_tokens = fixed_tokens(instructions, tools) + messages.estimated_tokens
    if output_tokens is None:
        output_tokens = characters_in(reply.text, reply.calls) // CHARACTERS_PER_TOKEN or 1
    return Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        model_calls=1,
        cached_tokens=reply.cached_tokens,
        cost=cost,
    )
