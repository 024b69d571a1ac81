"""Which hosts an effect may reach."""

from collections.abc import Iterable
from typing import Literal, Self, TypeAlias

from attrs import frozen

NetworkSetting: TypeAlias = Literal["deny", "allow"] | Iterable[str]
"""No host, any host, or a list such as `["example.com", "*.example.org", "127.0.0.1:8080"]`."""


@frozen
class Hosts:
    """Allow-lists, all of which must allow a host. With none, every host is allowed."""

    lists: tuple[frozenset[str], ...] = ()

    @classmethod
    def of(cls, setting: NetworkSetting) -> Self:
        """The hosts that a user's setting allows. Raises ValueError."""
        if setting == "allow":
            return cls()
        if setting == "deny":
            return cls((frozenset(),))
        if isinstance(setting, str) or not isinstance(setting, Iterable):
            raise ValueError(f'network={setting!r}: give "deny", "allow" or a list of hosts.')
        return cls((frozenset(pattern.lower() for pattern in setting),))

    @property
    def allows_all(self) -> bool:
        """Whether nothing is restricted."""
        return not self.lists

    @property
    def allows_none(self) -> bool:
        """Whether the network is denied outright."""
        return not all(self.lists)

    def allows(self, host: str, port: int) -> bool:
        """Whether a connection to this host and port is allowed."""
        return all(any(_matches(each, host.lower(), port) for each in one) for one in self.lists)

    def narrowed(self, other: "Hosts") -> "Hosts":
        """The hosts that both allow."""
        return Hosts(tuple(dict.fromkeys((*self.lists, *other.lists))))

    def __str__(self) -> str:
        if self.allows_none:
            return "deny"
        return " and within ".join(", ".join(sorted(one)) for one in self.lists) or "allow"


def _matches(pattern: str, host: str, port: int) -> bool:
    if pattern.startswith("*."):
        return host.endswith(pattern[1:]) or f"{host}:{port}".endswith(pattern[1:])
    return pattern in (host, f"{host}:{port}")
