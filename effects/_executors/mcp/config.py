"""Reads the files in which other MCP clients list their servers."""

import difflib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from attrs import frozen

from greenroom.effects._documents import StrPath, errors_in, read_text
from greenroom.effects._documents.json_syntax import parse_json
from greenroom.effects._documents.reading import parsed
from greenroom.effects._executors.mcp.names import server_name
from greenroom.effects._executors.mcp.server import McpServer
from greenroom.effects._executors.mcp.variables import expand, known_variables

_SECTIONS = ("mcpServers", "servers")
_EDITORS_FOLDERS = (".cursor", ".vscode")
_ADDRESS_KEYS = ("type", "command", "args", "env", "cwd", "url", "headers")
_KEYS = (*_ADDRESS_KEYS, "enabled", "disabled", "enabledTools", "disabledTools")
_HTTP_TYPES = ("http", "streamable-http", "streamable_http", "streamablehttp")


def load_mcp_servers(
    path: StrPath,
    *,
    only: Iterable[str] | None = None,
    variables: Mapping[str, str] | None = None,
    approval: Literal["required", "none"] = "required",
    timeout: float = 60.0,
    connect_timeout: float = 30.0,
) -> list[McpServer]:
    """The servers in a file of Claude Desktop, Claude Code, Cursor or VS Code. None is started.

    `only` names those to load. `${NAME}` is looked up in `variables`, then in the environment.
    The other options are those of `McpServer`, for every server.

    Raises OSError if the file cannot be read, and ValueError, naming the key, if it is wrong.
    """
    if isinstance(only, str):
        raise TypeError(f"only must be a list of names, as in only=[{only!r}].")
    file = Path(path).expanduser().absolute()
    project = file.parent.parent if file.parent.name in _EDITORS_FOLDERS else file.parent
    known = known_variables(project, variables or {})
    options = {"approval": approval, "timeout": timeout, "connect_timeout": connect_timeout}
    servers: dict[str, McpServer] = {}
    with errors_in(file):
        section, entries = _entries(file)
        for key in entries if only is None else dict.fromkeys(only):
            if key not in entries:
                raise ValueError(f"{section} has no {key!r}. It has: {', '.join(entries)}.")
            entry = _Entry(f"{section}.{key}", entries[key], known, project)
            if entry.is_enabled():
                name = server_name(key)
                if name in servers:
                    raise entry.fault("", f"would be named {name!r}, as another is. Rename it.")
                servers[name] = entry.server(name, options)
    return list(servers.values())


def _entries(file: Path) -> tuple[str, dict[str, Any]]:
    document = parsed(read_text(file), parse_json)
    sections = [name for name in _SECTIONS if isinstance(document, dict) and name in document]
    if len(sections) != 1 or not isinstance(document[sections[0]], dict):
        raise ValueError(
            'it must have either "mcpServers" or "servers" at its top, as in '
            '{"mcpServers": {"files": {"command": "..."}}}.'
        )
    return sections[0], document[sections[0]]


@frozen(repr=False)
class _Entry:
    """One server's part of the file, at `path`. A null is the same as no value."""

    _path: str
    _members: Any
    _variables: Mapping[str, str]
    _project: Path

    def fault(self, key: str, predicate: str) -> ValueError:
        return ValueError(f"{self._path}{'.' if key else ''}{key} {predicate}")

    def is_enabled(self) -> bool:
        if not isinstance(self._members, dict):
            raise self.fault("", 'must be an object, with a "command" or a "url".')
        is_disabled = self._get("disabled", bool, "true or false")
        return not is_disabled and self._get("enabled", bool, "true or false") is not False

    def server(self, name: str, options: Mapping[str, Any]) -> McpServer:
        self._check_keys()
        settings = self._endpoint() if self._is_remote() else self._program()
        allow = None if self._members.get("enabledTools") is None else self._list("enabledTools")
        deny = self._list("disabledTools")
        try:
            return McpServer(name, **settings, allow=allow, deny=deny, **options)
        except (TypeError, ValueError) as error:
            raise self.fault("", f"cannot be used: {error}") from None

    def _check_keys(self) -> None:
        """Each client has keys of its own, so only those that are surely a mistake are refused."""
        for key in self._members:
            if key == "envFile":
                raise self.fault(key, 'is not read. Put its variables in "env", as "${NAME}".')
            alike = difflib.get_close_matches(key.lower(), _KEYS, n=1, cutoff=0.8)
            if alike and key not in _KEYS:
                raise self.fault(key, f'is not known. Did you mean "{alike[0]}"?')

    def _is_remote(self) -> bool:
        has_command, has_url = bool(self._members.get("command")), bool(self._members.get("url"))
        if has_command == has_url:
            raise self.fault("", 'must have either a "command" or a "url".')
        kind = (self._get("type", str, "a string") or "").lower()
        if kind == "sse":
            raise self.fault(
                "type", 'is "sse", which is not supported. Give "http", with the URL for that.'
            )
        if kind and kind not in (_HTTP_TYPES if has_url else ("stdio", "local")):
            fitting = '"http", since it has a url' if has_url else '"stdio", since it has a command'
            raise self.fault("type", f"must be {fitting}.")
        return has_url

    def _endpoint(self) -> dict[str, Any]:
        return {"url": self._string("url").strip(), "headers": self._table("headers")}

    def _program(self) -> dict[str, Any]:
        return {
            "command": [os.path.expanduser(self._string("command").strip()), *self._list("args")],
            "env": self._table("env"),
            "cwd": self._project / os.path.expanduser(self._string("cwd")),
        }

    def _get(self, key: str, kind: type, expected: str) -> Any:
        value = self._members.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.fault(key, f"must be {expected}.")
        return value

    def _string(self, key: str) -> str:
        return self._text(key, self._get(key, str, "a string") or "")

    def _list(self, key: str) -> list[str]:
        items = self._get(key, list, 'a list, as in ["one", "two"]') or []
        return [self._text(f"{key}[{position}]", item) for position, item in enumerate(items)]

    def _table(self, key: str) -> dict[str, str]:
        table = self._get(key, dict, 'an object, as in {"NAME": "value"}') or {}
        given = {name: value for name, value in table.items() if value is not None}
        return {name: self._text(f"{key}.{name}", value) for name, value in given.items()}

    def _text(self, key: str, value: object) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str):
            raise self.fault(key, "must be a string.")
        try:
            return expand(value, self._variables)
        except KeyError as error:
            (name,) = error.args
            raise self.fault(
                key,
                f"needs ${{{name}}}, which is not set. Set it in the environment or in "
                f"variables=, or give a default as in ${{{name}:-value}}.",
            ) from None
