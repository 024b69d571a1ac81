"""An honest account of what holds a command to its confinement."""

from typing import Literal, Self, TypeAlias

from attrs import frozen

from greenroom.effects._executors.commands.sandbox.bubblewrap import Bubblewrap, Unavailable
from greenroom.effects._requests.confinement import Confinement

Level: TypeAlias = Literal["enforced", "advisory", "not_requested"]


@frozen
class Enforcement:
    """Whether the limits on files and on the network hold. An advisory one is only a wish."""

    sandbox: Level
    network: Level
    note: str = ""

    @classmethod
    def of(cls, confinement: Confinement, bubblewrap: Bubblewrap | Unavailable) -> Self:
        """What this host can do about `confinement`."""
        level: Level = "enforced" if isinstance(bubblewrap, Bubblewrap) else "advisory"
        hosts = confinement.network
        sandbox: Level = "not_requested" if confinement.sandbox == "full_access" else level
        network: Level = "not_requested" if hosts.allows_all else level
        if isinstance(bubblewrap, Unavailable):
            is_wanted = "advisory" in (sandbox, network)
            return cls(sandbox, network, f"not confined: {bubblewrap.reason}" if is_wanted else "")
        if hosts.allows_all or hosts.allows_none:
            return cls(sandbox, network)
        return cls(sandbox, network, "no network: a process cannot be held to a list of hosts")

    @property
    def is_advisory(self) -> bool:
        """Whether a limit was asked for that nothing enforces."""
        return "advisory" in (self.sandbox, self.network)
