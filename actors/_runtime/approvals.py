"""The handle through which people answer approval requests."""

from collections.abc import Mapping
from typing import Any

from greenroom.actors._approvals.requests import ApprovalRequest, Decision, request_of
from greenroom.actors._inputs import checked_text
from greenroom.actors._runtime import operations
from greenroom.actors._runtime.link import Link


class Approvals:
    """The requests of every session, at any depth, that this view of the runtime may see."""

    def __init__(self, link: Link, tenant: str | None) -> None:
        self._link = link
        self._tenant = tenant

    async def next(self) -> ApprovalRequest:
        """Wait for a request that no other call has returned. It stays pending until answered."""
        taken: list[ApprovalRequest] = []

        async def take() -> None:
            taken.append(await self._link.call(operations.next_approval, self._tenant))

        try:
            await self._link.on_trio(take)
        except BaseException:
            if taken:  # An asyncio task can be cancelled after its call has ended.
                await self._link.on_trio(self._link.core.requests.give_back, taken[0])
            raise
        return taken[0]

    async def pending(self) -> list[ApprovalRequest]:
        """Every open request, oldest first, whether or not its run has been resumed."""
        approvals = await self._link.call(operations.open_approvals, self._tenant)
        return [request_of(approval) for approval in approvals]

    async def approve(
        self,
        id: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        by: str | None = None,
        level: int = 0,
        standing: bool = False,
    ) -> None:
        """Let a call run. The options are those of `Decision.approve`.

        The decision is stored before this returns. Raises `ApprovalClosed` if it comes too late.
        """
        await self._decide(
            id, Decision.approve(arguments=arguments, by=by, level=level, standing=standing)
        )

    async def deny(self, id: str, *, reason: str | None = None, by: str | None = None) -> None:
        """Refuse a call; the model reads `reason`. Stores and raises as `approve` does."""
        await self._decide(id, Decision.deny(reason=reason, by=by))

    async def _decide(self, id: str, decision: Decision) -> None:
        if not isinstance(id, str):
            raise TypeError(f"Give the request's id, as in request.id, not a {type(id).__name__}.")
        await self._link.call(operations.decide, checked_text("id", id), self._tenant, decision)
