"""All that decides a connection. Equal settings share one."""

from fnmatch import fnmatchcase

from attrs import Factory, field, frozen

from greenroom.effects._executors.mcp.addresses import Endpoint, Program
from greenroom.effects._executors.mcp.names import offered_name
from greenroom.effects._outputs.outlet import Outlet

MAX_MESSAGE_BYTES = 32 * 1024 * 1024


@frozen(kw_only=True, cache_hash=True)
class Settings:
    """The checked options of an `McpServer`. What the server says goes through `outlet`."""

    name: str
    address: Program | Endpoint
    allow: frozenset[str] | None
    deny: frozenset[str]
    timeout: float
    connect_timeout: float
    max_concurrency: int
    outlet: Outlet = field(
        init=False,
        eq=False,
        default=Factory(lambda self: Outlet(secrets=self.address.secrets()), takes_self=True),
    )

    def objection_to(self, tool: str) -> str | None:
        """Why the host does not let this tool be called, if it does not."""
        names = (tool, offered_name(self.name, tool))

        def is_in(patterns: frozenset[str]) -> bool:
            return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

        if is_in(self.deny):
            return f"{tool!r} is on the deny list of the MCP server {self.name!r}"
        if self.allow is not None and not is_in(self.allow):
            return f"{tool!r} is not on the allow list of the MCP server {self.name!r}"
        return None

    def about(self, predicate: str) -> str:
        """A sentence whose subject is the server, without any of its keys."""
        return f"The MCP server {self.name!r} {self.outlet.text(predicate)}"
