"""Hands each open request to one caller of `next`, whichever process asked."""

from weakref import WeakValueDictionary

import trio

from greenroom.actors._approvals.desk import ApprovalDesk
from greenroom.actors._approvals.requests import ApprovalRequest, request_of
from greenroom.actors._bells import Bells
from greenroom.actors._errors import RuntimeClosed
from greenroom.effects._stores.records import OpenApproval
from greenroom.effects._stores.store import Store

_REQUESTS_PER_READ = 4


class RequestQueue:
    """It holds no request, only how far each viewer has come. The operator sees tenants' too."""

    def __init__(self, store: Store, bells: Bells, desk: ApprovalDesk) -> None:
        self.closed = False
        self._store = store
        self._bells = bells
        self._desk = desk
        self._reached: dict[str | None, int] = {}
        self._turns: WeakValueDictionary[str | None, trio.StrictFIFOLock] = WeakValueDictionary()

    async def next(self, viewer: str | None) -> ApprovalRequest:
        """Wait for the oldest request that `viewer` may see and nobody here has been given."""
        async with self._turns.setdefault(viewer, trio.StrictFIFOLock()):
            while not self.closed:
                with self._bells.listening(("approvals", viewer)) as asked:
                    after = self._given_up_to(viewer)
                    page = await self._store.approvals(
                        viewer, after=after, limit=_REQUESTS_PER_READ
                    )
                    if approval := self._take_first(page, viewer):
                        return request_of(approval)
                    if not page and not self.closed:
                        await asked.wait()
        raise RuntimeClosed

    def _take_first(self, page: list[OpenApproval], viewer: str | None) -> OpenApproval | None:
        for approval in page:
            is_new = approval.number > self._given_up_to(approval.run.session.tenant)
            self._reached[viewer] = approval.number
            if is_new and self._desk.is_open(approval):
                return approval
        return None

    def _given_up_to(self, tenant: str | None) -> int:
        return max(self._reached.get(tenant, 0), self._reached.get(None, 0))
