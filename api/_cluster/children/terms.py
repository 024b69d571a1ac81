"""What passes between the worker of a parent and the host of its child."""

from attrs import frozen

from greenroom.actors._agents.descent import Descent
from greenroom.effects._stores.records import Lease, RunRequest
from greenroom.kernel import CancelReason, Command, Limits, Usage


@frozen(kw_only=True)
class Assignment:
    """A stored `child` of the run `root`. All its lives together may use its `allowance`."""

    child: RunRequest
    root: RunRequest
    lease: Lease
    descent: tuple[Descent, ...]
    briefed: tuple[Command, ...]
    allowance: Limits
    cancel: CancelReason | None


@frozen(kw_only=True)
class Orders:
    """What has been done to the child on its parent's side. Repeating them does no harm."""

    cancel: CancelReason | None = None
    stop: bool = False
    cut_short: str | None = None


@frozen(kw_only=True)
class Departure:
    """A host's word that it will write nothing more of a child, whose ending is in the store.

    If it has none, it needs a host again at `due_ms`, or once its tree has more inputs.
    """

    used: Usage
    due_ms: int
    inputs_seen: int
    is_clean: bool
    """False if a write may still be on its way, or a descendant's host has not given its word."""
    failure: str | None = None
    """What would go wrong again if it were placed again at once."""
