"""Capabilities and skills: what changes the tools on offer while a session lives."""

from typing import Literal, TypeAlias, get_args

from attrs import field, frozen

from greenroom.kernel._values import checks
from greenroom.kernel._values.tools import ToolSpec

CapabilityKind: TypeAlias = Literal[
    "tool", "skill", "memory", "knowledge", "mcp_server", "command", "agent"
]


@frozen
class Capability:
    """A tool, a sub-agent, a skill, or something that comes with tools, such as an MCP server."""

    kind: CapabilityKind = field(validator=checks.one_of(*get_args(CapabilityKind)))
    id: str = field(validator=checks.text(256))

    def __str__(self) -> str:
        return f"{self.kind}:{self.id}"


@frozen(kw_only=True)
class Mount:
    """The host's last word on a capability. A lease ends when the session has had so many turns.

    `tool` is one that is not among the configured tools. `unseen_at` is the position of a reply
    that had been asked for already, whose turn is therefore no part of the lease.
    """

    capability: Capability
    present: bool = True
    expires_at_turn: int | None = None
    pinned: bool = False
    tool: ToolSpec | None = None
    unseen_at: int | None = None


@frozen(kw_only=True)
class SkillSpec:
    """An entry of the catalogue. While it is active, only its `allowed_tools` may be needed."""

    name: str
    description: str = ""
    when_to_use: str = ""
    allowed_tools: tuple[str, ...] = ()


@frozen
class ActiveSkill:
    """A skill that is in use, until the session has had so many turns or for good."""

    name: str
    expires_at_turn: int | None = None


def key_of(tool: ToolSpec) -> str:
    """The capability that is this very tool."""
    return f"{'agent' if tool.sub_agent else 'tool'}:{tool.name}"
