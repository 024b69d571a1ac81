"""How far an effect may reach. The host grants it, and whatever comes after can only narrow it."""

from typing import Literal, Self, TypeAlias, get_args

from attrs import frozen

from greenroom.effects._requests.hosts import Hosts, NetworkSetting

Sandbox: TypeAlias = Literal["read_only", "workspace_write", "full_access"]

_NARROWEST_FIRST: tuple[Sandbox, ...] = get_args(Sandbox)


@frozen
class Confinement:
    """What an effect may write, and which hosts it may reach. Executors enforce it."""

    sandbox: Sandbox = "read_only"
    network: Hosts = Hosts.of("deny")

    @classmethod
    def of(cls, sandbox: Sandbox | None, network: NetworkSetting | None) -> Self:
        """From a user's settings, of which None restricts nothing. Raises ValueError."""
        if sandbox is not None and sandbox not in _NARROWEST_FIRST:
            known = ", ".join(f'"{name}"' for name in _NARROWEST_FIRST)
            raise ValueError(f"sandbox={sandbox!r}: give one of {known}.")
        return cls(sandbox or "full_access", Hosts.of("allow" if network is None else network))

    @property
    def may_write(self) -> bool:
        """Whether files may be changed."""
        return self.sandbox != "read_only"

    def narrowed(self, other: "Confinement") -> "Confinement":
        """What both allow."""
        sandbox = min(self.sandbox, other.sandbox, key=_NARROWEST_FIRST.index)
        return Confinement(sandbox, self.network.narrowed(other.network))
