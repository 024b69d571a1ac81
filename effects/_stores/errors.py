"""How a store refuses or fails."""

from greenroom.effects._errors import GreenroomError


class StoreError(GreenroomError):
    """The store could not do what was asked."""


class StoreUnavailable(StoreError):
    """The store is locked, full or out of reach, and the same call may succeed later."""


class LeaseLost(StoreError):
    """The writer does not hold the lease on the tree, or could not get it."""

    def __init__(self, session: object) -> None:
        super().__init__(
            f"lease_lost: this runtime no longer owns session {str(session)!r}, so it has stopped "
            "working on it."
        )


class DuplicateKey(StoreError):
    """The session already has a run with this key."""


class InboxFull(GreenroomError):
    """A session has as many unread inputs as it can hold. The one that was refused is not kept."""

    def __init__(self, session: object, capacity: int) -> None:
        super().__init__(
            f"Session {str(session)!r} has {capacity} inputs that it has yet to read, and takes no "
            "more. Run the session so that it reads them, and then send this one again."
        )


class ApprovalClosed(GreenroomError):
    """There is no open approval request with this id."""

    def __init__(self, approval_id: str) -> None:
        super().__init__(
            f"No approval request {approval_id!r} is pending: it was answered, expired, was "
            "withdrawn when its run ended, or never existed. approvals.pending() lists the "
            "open ones."
        )
        self.approval_id = approval_id


class NotInDoubt(GreenroomError):
    """No call with this id is in doubt."""

    def __init__(self, doubt_id: str) -> None:
        super().__init__(
            f"No call {doubt_id!r} is in doubt: it was settled, or never existed. "
            "doubts.pending() lists the open ones."
        )
