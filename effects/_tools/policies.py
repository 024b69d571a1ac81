"""Execution policies. A policy states what a tool needs; only an adapter can provide it."""

from collections.abc import Awaitable, Iterable, Sequence
from typing import Literal, Protocol

from attrs import field, frozen

from greenroom.effects._options import checked_count
from greenroom.kernel._values.amounts import is_token


def checked_capability(capability: object) -> str:
    """`capability`, if it has the form of one. Raises ValueError."""
    if not is_token(capability):
        raise ValueError(
            f"{capability!r} cannot be a capability. Use lower-case words joined by '.', '-' or "
            "'_', as in 'orders.write'."
        )
    return str(capability)


def _ceiling(capabilities: Iterable[str]) -> tuple[str, ...]:
    if isinstance(capabilities, str):
        raise ValueError(f"capability_ceiling is a list, as in [{capabilities!r}].")
    return tuple(dict.fromkeys(map(checked_capability, capabilities)))


@frozen(kw_only=True)
class ExecutionPolicy:
    """The surroundings that a tool needs. It runs only if the host's adapter can meet them.

    `time_ms` bounds the call. `capability_ceiling` must hold the tool's own capability.
    """

    filesystem: Literal["none", "cwd", "declared"]
    network: Literal["deny", "allow"]
    time_ms: int
    capability_ceiling: tuple[str, ...] = field(converter=_ceiling)

    def __attrs_post_init__(self) -> None:
        if self.filesystem not in ("none", "cwd", "declared"):
            raise ValueError(f'filesystem={self.filesystem!r}: give "none", "cwd" or "declared".')
        if self.network not in ("deny", "allow"):
            raise ValueError(f'network={self.network!r}: give "deny" or "allow".')
        checked_count("time_ms", self.time_ms, most=2**42 - 1)


class PolicyAdapter(Protocol):
    """Says which execution policies the host can meet."""

    @property
    def name(self) -> str:
        """What refusals call it."""

    @property
    def limitations(self) -> Sequence[str]:
        """What it does not protect against, for people to read. It decides nothing."""

    def can_meet(self, policy: ExecutionPolicy) -> Awaitable[bool] | bool:
        """Whether a tool with this policy may run."""
