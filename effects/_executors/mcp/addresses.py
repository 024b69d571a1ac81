"""Where a server is: a program to start, or a URL. Either may hold keys, which it never shows."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Self, TypeAlias
from urllib.parse import unquote, urlsplit

from attrs import frozen

from greenroom.effects._requests.hosts import bracketed, canonical_host

StrPath: TypeAlias = str | os.PathLike[str]
Pairs: TypeAlias = tuple[tuple[str, str], ...]

_VARIABLE_NAME = re.compile(r"[^=\0]+")
_VARIABLE_VALUE = re.compile(r"[^\0]*")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")
_DEFAULT_PORTS = {"http": 80, "https": 443}

# Values such as "1" and "debug" are common in innocent text, which hiding them would garble.
_SHORTEST_SECRET = 8
_SHORTEST_NAMED_SECRET = 4
_NAME_OF_A_SECRET = re.compile("auth|key|pass|secret|token", re.IGNORECASE)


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
        variables = _pairs("env", env, _VARIABLE_NAME, _VARIABLE_VALUE)
        return cls(words, variables, None if cwd is None else os.path.abspath(cwd))

    def secrets(self) -> Iterator[str]:
        """What the server might repeat and nobody may read."""
        for name, value in self.env:
            # A server that is given a folder has to be able to name the files in it.
            if _may_be_secret(name, value) and not (os.path.isabs(value) and os.path.exists(value)):
                yield value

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
        pairs = _pairs("headers", headers, _HEADER_NAME, _HEADER_VALUE)
        return cls(url, tuple((name, value.strip()) for name, value in pairs), host, port)

    @property
    def authority(self) -> str:
        """The host and port. Services put keys in every other part of a URL."""
        return f"{bracketed(self.host)}:{self.port}"

    def secrets(self) -> Iterator[str]:
        """What the server might repeat and nobody may read."""
        parts = urlsplit(self.url)
        in_query = [pair.partition("=")[::2] for pair in parts.query.split("&")]
        for name, value in (*self.headers, *in_query, ("password", parts.password or "")):
            # The last word is the token of "Bearer <token>".
            spellings = (value, unquote(value), value.rpartition(" ")[2])
            yield from (each for each in spellings if _may_be_secret(name, each))

    def __repr__(self) -> str:
        return f"url='{urlsplit(self.url).scheme}://{self.authority}/...'"


def _host_and_port(url: str) -> tuple[str, int]:
    try:
        if isinstance(url, str) and url.isprintable() and not re.search(r"[ \\]", url):
            parts = urlsplit(url)
            if parts.scheme in _DEFAULT_PORTS and parts.hostname:
                return canonical_host(parts.hostname), parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass  # Its text would quote the URL.
    raise ValueError('url must be an http or https URL, as in "https://example.com/mcp".')


def _pairs(
    option: str, mapping: Mapping[str, str], names: re.Pattern[str], values: re.Pattern[str]
) -> Pairs:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{option} must be a mapping from names to strings.")
    for name, value in mapping.items():
        # A bad name is not quoted either: it is often a whole line, value and all.
        if not isinstance(name, str) or not names.fullmatch(name):
            raise ValueError(f"{option} has a name that is not valid. Give each value by itself.")
        if not isinstance(value, str):
            found = type(value).__name__
            raise TypeError(f"{option}[{name!r}] must be a string, not {found}. Is it unset?")
        if not values.fullmatch(value):
            raise ValueError(
                f"{option}[{name!r}] holds a character that cannot be sent. "
                "Look for a stray line break or, in a header, for anything but plain ASCII."
            )
    return tuple(sorted(mapping.items()))


def _may_be_secret(name: str, value: str) -> bool:
    shortest = _SHORTEST_NAMED_SECRET if _NAME_OF_A_SECRET.search(name) else _SHORTEST_SECRET
    return len(value.strip()) >= shortest
