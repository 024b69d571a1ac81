"""How a store refuses or fails."""

from greenroom.effects._errors import GreenroomError


class StoreError(GreenroomError):
    """The store could not do what was asked."""


class StoreUnavailable(StoreError):
    """The store is locked, full or out of reach, and the same call may succeed later."""


class LeaseLost(StoreError):
    """Another runtime has taken the session over, so this one may no longer write it."""

    def __init__(self, session: object) -> None:
        super().__init__(
            f"Another runtime has taken over session {str(session)!r}, so this one stopped "
            "working on it. Drive a session from one runtime at a time."
        )


class DuplicateKey(StoreError):
    """The session already has a run with this key."""


class ApprovalClosed(GreenroomError):
    """There is no open approval request with this id."""

    def __init__(self, approval_id: str) -> None:
        super().__init__(
            f"No approval request {approval_id!r} is pending: it was answered, expired, was "
            "withdrawn when its run ended, or never existed. approvals.pending() lists the "
            "open ones."
        )
        self.approval_id = approval_id
