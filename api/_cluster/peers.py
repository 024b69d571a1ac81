"""How one runtime of a cluster calls another."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar, TypeVarTuple

from greenroom._cluster.limits.allotter import Grant, Report
from greenroom.actors._runtime.core import Core

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Peers(Protocol):
    """A call to one that is paused never returns. Other failures are a `ClusterError`."""

    async def call(
        self,
        worker: str,
        operation: Callable[[Core, *Arguments], Awaitable[T]],
        *arguments: *Arguments,
    ) -> T | None:
        """Run an operation on the core that has this owner id. None if that core is gone.

        Cancelling the call does not cancel the operation.
        """

    async def report(self, report: Report) -> Grant:
        """Call the cluster's one `Allotter`."""
