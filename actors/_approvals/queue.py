"""Hands each open request to one caller of `next`, whichever process asked."""

from weakref import WeakValueDictionary

import trio

from greenroom.actors._approvals.desk import ApprovalDesk
from greenroom.actors._approvals.requests import ApprovalRequest, request_of
from greenroom.actors._bells import Bells
from greenroom.actors._errors import RuntimeClosed
from greenroom.effects._stores.records import OpenApproval, SessionKey
from greenroom.effects._stores.store import Store

_REQUESTS_PER_READ = 4


class RequestQueue:
    """It knows how far each viewer has come. The operator sees tenants' requests too."""

    def __init__(self, store: Store, bells: Bells, desk: ApprovalDesk) -> None:
        self.closed = False
        self._store = store
        self._bells = bells
        self._desk = desk
        self._reached: dict[str | None, int] = {}
        self._given_back: list[ApprovalRequest] = []
        self._turns: WeakValueDictionary[str | None, trio.StrictFIFOLock] = WeakValueDictionary()

    async def next(self, viewer: str | None) -> ApprovalRequest:
        """Wait for the oldest request that `viewer` may see and nobody here has been given."""
        async with self._turns.setdefault(viewer, trio.StrictFIFOLock()):
            while not self.closed:
                with self._bells.listening(("approvals", viewer)) as asked:
                    if request := await self._take_given_back(viewer):
                        return request
                    after = self._given_up_to(viewer)
                    page = await self._store.approvals(
                        viewer, after=after, limit=_REQUESTS_PER_READ
                    )
                    if approval := self._take_first(page, viewer):
                        return request_of(approval)
                    if not page and not self.closed:
                        await asked.wait()
        raise RuntimeClosed

    async def give_back(self, request: ApprovalRequest) -> None:
        """Its caller was cancelled before it could read it, so another call gets it."""
        self._given_back.append(request)
        self._bells.announce(SessionKey(request.tenant, request.root_session_id), approval=True)

    async def _take_given_back(self, viewer: str | None) -> ApprovalRequest | None:
        for request in [each for each in self._given_back if viewer in (None, each.tenant)]:
            approval = await self._store.approval(request.id)
            if request in self._given_back:
                self._given_back.remove(request)
                if approval is not None and self._desk.is_open(approval):
                    return request
        return None

    def _take_first(self, page: list[OpenApproval], viewer: str | None) -> OpenApproval | None:
        for approval in page:
            is_new = approval.number > self._given_up_to(approval.run.session.tenant)
            self._reached[viewer] = approval.number
            if is_new and self._desk.is_open(approval):
                return approval
        return None

    def _given_up_to(self, tenant: str | None) -> int:
        return max(self._reached.get(tenant, 0), self._reached.get(None, 0))
