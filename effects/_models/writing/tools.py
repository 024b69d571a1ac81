"""The tools that a request offers, and whether the model must use one."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import msgspec
from attrs import frozen

from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._models.writing.aliases import wire_name
from greenroom.kernel import FailureKind, ToolSpec
from greenroom.kernel._values.history import STATE_TURN

TOOL_MODES = ("auto", "none", "required")
# OpenAI and Anthropic refuse the whole request if a tool has one at the root of its schema.
_COMBINATORS = ("allOf", "anyOf", "oneOf")

ToolShape: TypeAlias = Callable[[str, str, dict[str, Any]], dict[str, Any]]
"""Makes a protocol's entry for a tool from its name, description and schema."""


@frozen
class WireTools:
    """A list of tools as JSON, and the real name behind each name in it."""

    json: bytes
    names: Mapping[str, str]


@lru_cache(maxsize=1024)
def encode_tools(specs: tuple[ToolSpec, ...], shape: ToolShape) -> WireTools:
    """Encode a list of tools, once for all the requests that offer it."""
    return WireTools(
        msgspec.json.encode([_entry(spec, shape) for spec in specs]),
        {wire_name(spec.name): spec.name for spec in specs},
    )


def _entry(spec: ToolSpec, shape: ToolShape) -> dict[str, Any]:
    schema = {"type": "object", "properties": {}, **spec.schema}
    description = spec.description
    if rules := {name: schema.pop(name) for name in _COMBINATORS if name in schema}:
        description += f"\n\nThe arguments must also match: {msgspec.json.encode(rules).decode()}"
    return shape(wire_name(spec.name), description, schema)


def tool_choice_for(request: ModelRequest, wanted: str) -> str:
    """One of `TOOL_MODES` or a tool's wire name, for a request that offers tools.

    Raises `ModelError` if the tool that is wanted is not among them.
    """
    if request.closing or wanted == "none":
        return "none"
    # A model that is forced at every turn can never answer.
    said = (each for each in reversed(request.messages) if each.code not in (STATE_TURN, "memory"))
    newest = next(said, request.messages[-1])
    if wanted == "auto" or newest.role != "user" or newest.code is not None:
        return "auto"
    if wanted == "required":
        return wanted
    if not any(spec.name == wanted for spec in request.tools):
        raise ModelError(
            f"tool_choice={wanted!r} names no tool of agent {request.agent!r}. Give 'auto', "
            f"'none', 'required' or one of: {', '.join(spec.name for spec in request.tools)}.",
            kind=FailureKind.BAD_REQUEST,
        )
    return wire_name(wanted)
