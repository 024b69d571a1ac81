"""Where a server is: a program to start, or a URL. Either may hold keys, which it never shows."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Self, TypeAlias
from urllib.parse import unquote, urlsplit

from attrs import frozen

from greenroom.effects._documents import StrPath
from greenroom.effects._executors.keys import keys_in_headers, keys_in_variables
from greenroom.effects._executors.network.urls import DEFAULT_PORTS
from greenroom.effects._executors.options import checked_env, sendable_headers
from greenroom.effects._requests.hosts import bracketed, canonical_host

Pairs: TypeAlias = tuple[tuple[str, str], ...]


@frozen(repr=False)
class Program:
    """A server that is a child process, and talks on its standard streams."""

    command: tuple[str, ...]
    env: Pairs
    cwd: str | None

    @classmethod
    def of(cls, command: Sequence[StrPath], env: Mapping[str, str], cwd: StrPath | None) -> Self:
        """From a user's settings. Raises TypeError or ValueError."""
        is_list = isinstance(command, Sequence) and not isinstance(command, str)
        if not is_list or not all(isinstance(word, str | os.PathLike) for word in command):
            raise TypeError('command must be a list of strings, as in ["python", "server.py"].')
        words = tuple(os.fspath(word) for word in command)
        if not words or not words[0].strip() or any("\0" in word for word in words):
            raise ValueError("command must start with a program, and hold no NUL character.")
        variables = tuple(sorted(checked_env(env).items()))
        return cls(words, variables, None if cwd is None else os.path.abspath(cwd))

    def secrets(self) -> Iterator[str]:
        """What the server might repeat and nobody may read."""
        return keys_in_variables(self.env)

    def __repr__(self) -> str:
        return f"command=[{self.command[0]!r}{', ...' if self.command[1:] else ''}]"


@frozen(repr=False)
class Endpoint:
    """A server that talks streamable HTTP."""

    url: str
    headers: Pairs
    host: str
    port: int

    @classmethod
    def of(cls, url: str, headers: Mapping[str, str]) -> Self:
        """From a user's settings. Raises TypeError or ValueError."""
        host, port = _host_and_port(url)
        return cls(url, tuple(sorted(sendable_headers(headers).items())), host, port)

    @property
    def authority(self) -> str:
        """The host and port. Services put keys in every other part of a URL."""
        return f"{bracketed(self.host)}:{self.port}"

    def secrets(self) -> Iterator[str]:
        """What the server might repeat and nobody may read."""
        parts = urlsplit(self.url)
        in_query = [pair.partition("=")[::2] for pair in parts.query.split("&")]
        in_url = [*in_query, ("password", parts.password or "")]
        unquoted = [(name, unquote(value)) for name, value in in_url]
        return keys_in_headers([*self.headers, *in_url, *unquoted])

    def __repr__(self) -> str:
        return f"url='{urlsplit(self.url).scheme}://{self.authority}/...'"


def _host_and_port(url: str) -> tuple[str, int]:
    try:
        if isinstance(url, str) and url.isprintable() and not re.search(r"[ \\]", url):
            parts = urlsplit(url)
            if parts.scheme in DEFAULT_PORTS and parts.hostname:
                return canonical_host(parts.hostname), parts.port or DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass  # Its text would quote the URL.
    raise ValueError('url must be an http or https URL, as in "https://example.com/mcp".')
