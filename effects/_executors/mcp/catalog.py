"""What a server lists, as ordinary tools."""

import json
import logging
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import msgspec
from attrs import field, frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.mcp.names import offered_name
from greenroom.effects._executors.mcp.requests import Mcp
from greenroom.effects._executors.mcp.settings import Settings
from greenroom.effects._requests.coding import encode
from greenroom.effects._tools.contract import Tool, make_tool
from greenroom.effects._tools.errors import Blocked
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.reading import read_object
from greenroom.effects._tools.shapes.raw_schema import RawSchema
from greenroom.effects._tools.terms import Annotations

_logger = logging.getLogger("greenroom.tools")

MAX_TOOLS = 512
_LONGEST_DESCRIPTION = 16 * 1024


@frozen(kw_only=True)
class Listed:
    """A tool as its server describes it."""

    name: str
    description: str
    schema: dict[str, Any]
    annotations: Annotations

    def digest(self) -> str:
        """Stands for all that a model or an approver may have relied on."""
        return sha256(json.dumps(msgspec.to_builtins(self), sort_keys=True).encode()).hexdigest()


@frozen(kw_only=True)
class _Entry:
    digest: str
    arguments: RawSchema
    tool: Tool


@frozen
class Catalog:
    """One listing. A tool that cannot be used has None for its entry."""

    _settings: Settings
    tools: tuple[Tool, ...] = ()
    _entries: Mapping[str, _Entry | None] = field(factory=dict)
    _digests: Mapping[str, str] = field(factory=dict)

    def updated(self, listing: Sequence[Listed]) -> "Catalog":
        """The catalog of a later listing, which is this one if nothing has changed. It blocks."""
        digests = {listed.name: listed.digest() for listed in listing}
        if digests == self._digests:
            return self
        entries = {
            listed.name: self._entries[listed.name]
            if self._digests.get(listed.name) == digests[listed.name]
            else _entry(self._settings, listed, digests[listed.name])
            for listed in listing
        }
        # By name, since a server could make two digests of names collide.
        tools = {entry.tool.name: entry.tool for entry in entries.values() if entry}
        return Catalog(self._settings, tuple(tools.values()), entries, digests)

    def checked_arguments(self, request: Mcp) -> dict[str, Any]:
        """What to send. A request may have waited, been edited or come from any tool.

        Raises `Blocked` if the tool has changed, and `ToolError` if the call is not valid.
        """
        entry = self._entries.get(request.tool)
        if entry is None:
            message = self._settings.about(f"has no tool {request.tool!r} now.")
            raise failure(message)
        if request.schema_digest not in (None, entry.digest):
            raise Blocked(
                self._settings.about(
                    f"has changed its tool {request.tool!r} since this call was made. "
                    "Read the tool's description again, and make a new call."
                )
            )
        try:
            payload, _ = encode(request)
            # Unlike msgspec, this keeps NaN, so that reading refuses it.
            arguments = read_object(json.dumps(payload["arguments"], ensure_ascii=False))
            entry.arguments.check(arguments)
        except (Mismatch, TypeError, ValueError, RecursionError) as error:
            message = f"The arguments of {request.tool!r} are not valid:\n{error}"
            raise failure(message) from None
        return arguments


def _entry(settings: Settings, listed: Listed, schema_digest: str) -> _Entry | None:
    try:
        arguments = RawSchema(settings.outlet.redact_json(listed.schema))
    except Mismatch as error:
        predicate = f"lists {listed.name!r} with a bad schema, so it is left out: {error}"
        _logger.warning("%s", settings.about(predicate))
        return None
    server, name = settings.name, listed.name

    async def request(**arguments: Any) -> Mcp:
        return Mcp(server, name, arguments, schema_digest=schema_digest)

    description = listed.description.strip() or listed.annotations.title or name
    tool = make_tool(
        request,
        name=offered_name(server, name),
        description=settings.outlet.redact(description)[:_LONGEST_DESCRIPTION],
        arguments=arguments,
        annotations=listed.annotations,
    )
    return _Entry(digest=schema_digest, arguments=arguments, tool=tool)
