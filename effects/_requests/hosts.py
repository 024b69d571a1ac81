"""Which hosts an effect may reach.

Patterns and hosts are both brought to one spelling, so that matching is a lookup.
"""

import ipaddress
import re
from collections.abc import Iterable
from typing import Literal, Self, TypeAlias

from attrs import frozen

NetworkSetting: TypeAlias = Literal["deny", "allow"] | Iterable[str]
"""No host, any host, or a list such as `["example.com", "*.example.org", "127.0.0.1:8080"]`."""

PORTS = range(1, 65536)

_LONGEST_NAME = 253
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
# Resolvers and browsers read `127.1`, `0x7f.1` and `2130706433` as addresses.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_WITH_PORT = re.compile(r"(?P<host>\[.*\]|[^:]*):(?P<port>[^:]*)")
_URL = re.compile(r"(?:[^/]*//)?(?:[^/?#]*@)?(?P<authority>[^/?#]*)")
_EXAMPLES = '"example.com", "*.example.com", "example.com:8443" or "[::1]:8080"'


@frozen
class Hosts:
    """Allow-lists, all of which must allow a host. With none, every host is allowed.

    A pattern without a port allows every port. `*.example.org` allows the names below
    `example.org`, at any depth, and not `example.org` itself.
    """

    lists: tuple[frozenset[str], ...] = ()

    @classmethod
    def of(cls, setting: NetworkSetting) -> Self:
        """The hosts that a user's setting allows. Raises ValueError."""
        if setting == "allow":
            return cls()
        if setting == "deny":
            return cls((frozenset(),))
        if isinstance(setting, str | bytes) or not isinstance(setting, Iterable):
            raise ValueError(
                f'Give "deny", "allow" or a list of hosts, as in ["example.com"], not {setting!r}.'
            )
        return cls((frozenset(map(_canonical_pattern, setting)),))

    @property
    def allows_all(self) -> bool:
        """Whether nothing is restricted."""
        return not self.lists

    @property
    def allows_none(self) -> bool:
        """Whether the network is denied outright."""
        return not all(self.lists)

    def allows(self, host: str, port: int) -> bool:
        """Whether a connection to this host and port is allowed. No list has a malformed host."""
        patterns = _patterns_for(host, port)
        return all(not one.isdisjoint(patterns) for one in self.lists)

    def names(self, host: str, port: int) -> bool:
        """Whether a list has this very host, and not merely a wildcard that covers it."""
        patterns = [each for each in _patterns_for(host, port) if not each.startswith("*")]
        return any(not one.isdisjoint(patterns) for one in self.lists)

    def narrowed(self, other: "Hosts") -> "Hosts":
        """The hosts that both allow."""
        return Hosts(tuple(dict.fromkeys((*self.lists, *other.lists))))

    def __str__(self) -> str:
        if self.allows_none:
            return "deny"
        return " and within ".join(", ".join(sorted(one)) for one in self.lists) or "allow"


def canonical_host(host: str) -> str:
    """A name in lower-case ASCII without a final dot, or an address without brackets.

    Raises ValueError, whose text says what is wrong.
    """
    if len(host) > _LONGEST_NAME + 1:
        raise ValueError("it is too long")
    if ":" in host:
        return _canonical_ipv6(host[1:-1] if host[0] + host[-1] == "[]" else host)
    name = (host.lower() if host.isascii() else _as_ascii(host)).removesuffix(".")
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise ValueError("it is not a name or an address")
    if _is_address(name):
        try:
            ipaddress.IPv4Address(name)
        except ValueError:
            raise ValueError("an IPv4 address is four decimal numbers up to 255") from None
    return name


def bracketed(host: str) -> str:
    """A canonical host as it is written before a port."""
    return f"[{host}]" if ":" in host else host


def _canonical_ipv6(host: str) -> str:
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        raise ValueError("it is not an IPv6 address") from None
    if address.scope_id is not None:
        raise ValueError("an IPv6 address may not have a zone")
    return str(address)


def _as_ascii(name: str) -> str:
    # The standard library's codec is IDNA 2003, which takes `faß.de` for `fass.de`.
    import idna

    try:
        return idna.encode(name, uts46=True).decode()
    except UnicodeError:
        raise ValueError("it is not a valid international name") from None


def _is_address(host: str) -> bool:
    return ":" in host or _NUMBER.fullmatch(host.rpartition(".")[2]) is not None


def _patterns_for(host: str, port: int) -> list[str]:
    """Every canonical pattern that allows this host and port."""
    try:
        host = canonical_host(host)
    except ValueError:
        return []
    patterns = [bracketed(host)]
    if not _is_address(host):
        patterns += [f"*{host[at:]}" for at, character in enumerate(host) if character == "."]
    return [*patterns, *(f"{pattern}:{port}" for pattern in patterns)]


def _canonical_pattern(pattern: object) -> str:
    if not isinstance(pattern, str):
        raise ValueError(f"{pattern!r} is not a host. Give strings such as {_EXAMPLES}.")
    if pattern == "*":
        raise ValueError('"*" is not a host. For every host, give "allow" in place of the list.')
    if re.fullmatch(r"[0-9a-fA-F:.]+/[0-9]+", pattern):
        raise ValueError(f"{pattern!r} is a range of addresses. List each address by itself.")
    if (url := _URL.match(pattern)) and url["authority"] != pattern:
        # The rest of a URL may hold a password or a key, so it is not repeated.
        raise ValueError(f"A list of hosts cannot hold a URL. Give only {url['authority']!r}.")
    try:
        if parts := _WITH_PORT.fullmatch(pattern):
            return f"{_canonical_hosts(parts['host'])}:{_port(parts['port'])}"
        return _canonical_hosts(pattern)
    except ValueError as fault:
        raise ValueError(f"{pattern!r} is not a host: {fault}. Write {_EXAMPLES}.") from None


def _canonical_hosts(pattern: str) -> str:
    is_wildcard = pattern.startswith("*.")
    rest = pattern.removeprefix("*.")
    if "*" in rest:
        raise ValueError("a * can only stand for the start of a name, before a dot")
    host = canonical_host(rest)
    if is_wildcard and _is_address(host):
        raise ValueError("an address cannot have a *")
    return f"*.{host}" if is_wildcard else bracketed(host)


def _port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) not in PORTS:
        raise ValueError("a port is a number from 1 to 65535")
    return int(text)
