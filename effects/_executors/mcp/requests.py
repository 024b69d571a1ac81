"""The request to call a tool of an MCP server."""

from collections.abc import Mapping
from typing import Any, ClassVar

from attrs import field, frozen
from attrs.validators import instance_of, optional

from greenroom.effects._requests.request import EffectRequest


@frozen
class Mcp(EffectRequest):
    """A call of `tool`, by the server's own name for it, on the `McpServer` named `server`.

    With a `schema_digest`, the call is refused unless the tool is still as it was listed then.
    """

    kind: ClassVar[str] = "mcp"

    server: str = field(validator=instance_of(str))
    tool: str = field(validator=instance_of(str))
    arguments: Mapping[str, Any] = field(factory=dict)
    schema_digest: str | None = field(
        default=None, kw_only=True, validator=optional(instance_of(str))
    )

    @arguments.validator
    def _check_arguments(self, _: object, value: object) -> None:
        if not isinstance(value, Mapping):
            raise TypeError(f"arguments must be a mapping, not {type(value).__name__}.")

    def summary(self) -> str:
        """The tool and its server."""
        return f"call {self.tool} on the MCP server {self.server}"
