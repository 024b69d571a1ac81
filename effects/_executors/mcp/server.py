"""The executor that offers an MCP server's tools and calls them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Literal

from greenroom.effects._documents import StrPath
from greenroom.effects._executors.mcp.addresses import Endpoint, Program
from greenroom.effects._executors.mcp.connection import Connection
from greenroom.effects._executors.mcp.names import server_name
from greenroom.effects._executors.mcp.requests import Mcp
from greenroom.effects._executors.mcp.settings import Settings
from greenroom.effects._harness.backends import Backends
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.rulings import Assessment, Ruling
from greenroom.effects._options import checked_count
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._seconds import checked_timeout
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.errors import Blocked

_MOST_CALLS = 65_536


class McpServer(EffectExecutor):
    """An MCP server, whose tools an agent is offered as `<name>__<tool>`.

    A runtime connects when it first needs the tools, and disconnects when it closes. A `command`
    runs with your own rights: no sandbox or allow-list confines it.

    Args:
        name: Up to 48 ASCII letters, digits, dots, hyphens and single underscores.
        command: The program and its arguments, for a server that talks over stdio.
        env: Its variables. Of the host's it inherits only a few, such as PATH and HOME.
        cwd: The folder that it starts in.
        url: The address of a server that talks streamable HTTP.
        headers: Sent to `url` with every request.
        allow: The only tools to offer, by name or by a pattern such as "read_*".
        deny: Tools never to offer, even if `allow` has them.
        approval: "required" asks a person before each call, and "none" does not.
        timeout: The most seconds for one call.
        connect_timeout: The most seconds to start or reach the server, and to list its tools.
        max_concurrency: How many calls the server gets at once.
    """

    kinds = (Mcp,)
    confinement = Confinement.of(None, None)
    has_changing_tools = True

    def __init__(
        self,
        name: str,
        *,
        command: Sequence[StrPath] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: StrPath | None = None,
        url: str | None = None,
        headers: Mapping[str, str] | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] = (),
        approval: Literal["required", "none"] = "required",
        timeout: float = 60.0,
        connect_timeout: float = 30.0,
        max_concurrency: int = 16,
    ) -> None:
        address: Program | Endpoint
        if command is not None and url is None and not headers:
            address = Program.of(command, env or {}, cwd)
        elif url is not None and command is None and not env and cwd is None:
            address = Endpoint.of(url, headers or {})
        else:
            raise ValueError("Give either command (with env and cwd) or url (with headers).")
        if approval not in ("required", "none"):
            raise ValueError(f'approval={approval!r}: give "required" or "none".')
        self.timeout = checked_timeout("timeout", timeout)
        self._approval = approval
        self._settings = Settings(
            name=_checked_name(name),
            address=address,
            allow=None if allow is None else _checked_patterns("allow", allow),
            deny=_checked_patterns("deny", deny),
            timeout=timeout,
            connect_timeout=checked_timeout("connect_timeout", connect_timeout),
            max_concurrency=checked_count("max_concurrency", max_concurrency, most=_MOST_CALLS),
        )

    @property
    def name(self) -> str:
        """What its tools' names start with, and what `Mcp` requests call it."""
        return self._settings.name

    def capability_of(self, tool: Tool) -> str:
        """All its tools come and go together."""
        return f"mcp_server:{self.name}"

    def __repr__(self) -> str:
        return f"McpServer({self.name!r}, {self._settings.address!r})"

    async def list_tools(self, backends: Backends, ceiling: Confinement) -> tuple[Tool, ...]:
        """The server's tools. Raises `ToolError` if it cannot be reached."""
        if objection := self._out_of_reach(ceiling):
            raise Blocked(objection)
        make = partial(Connection, self._settings, backends.host)
        return await backends.get(self._settings, make).tools()

    def handles(self, request: EffectRequest) -> bool:
        """Whether the request names this server."""
        return isinstance(request, Mcp) and request.server == self.name

    def assess(self, request: Mcp, confinement: Confinement) -> Assessment:
        """Deny what the lists or the network rule out, and ask about the rest if so set."""
        if objection := self._objection_to(request, confinement):
            return Assessment(ruling=Ruling.deny(objection))
        if self._approval == "required":
            reason = f"calls to the MCP server {self.name!r} need approval"
            return Assessment(ruling=Ruling.ask(reason))
        return Assessment()

    async def perform(self, request: Mcp, work: Work) -> ToolOutput:
        """Call the tool."""
        if objection := self._objection_to(request, work.confinement):
            raise Blocked(objection)
        make = partial(Connection, self._settings, work.host)
        return await work.backend(self._settings, make).call(request, work)

    def _objection_to(self, request: Mcp, confinement: Confinement) -> str | None:
        return self._out_of_reach(confinement) or self._settings.objection_to(request.tool)

    def _out_of_reach(self, confinement: Confinement) -> str | None:
        address, network = self._settings.address, confinement.network
        if isinstance(address, Endpoint) and not network.allows(address.host, address.port):
            return (
                f"the MCP server {self.name!r} is at {address.authority}, "
                f"which the network setting ({network}) does not allow"
            )
        return None


def _checked_name(name: str) -> str:
    if not isinstance(name, str) or not name or server_name(name) != name:
        raise ValueError(
            "An MCP server's name is 1 to 48 ASCII letters, digits, dots and hyphens, which single "
            'underscores may separate, as in McpServer("files", command=[...]).'
        )
    return name


def _checked_patterns(option: str, patterns: Iterable[str]) -> frozenset[str]:
    is_list = isinstance(patterns, Iterable) and not isinstance(patterns, str)
    listed = list(patterns) if is_list else []
    if not is_list or not all(isinstance(pattern, str) for pattern in listed):
        raise TypeError(f'{option} must be a list of tools\' names, as in ["search", "read_*"].')
    return frozenset(listed)
