"""A page of the sessions, and a page of the inbox. Neither grows with the store."""

from attrs import frozen

from greenroom._http.paging import newest_sessions, oldest_approvals
from greenroom.actors._approvals.requests import ApprovalRequest
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._runtime.core import Core
from greenroom.actors._watching.masking import masked_request
from greenroom.effects._stores.browsing import SessionQuery
from greenroom.effects._stores.records import OpenApproval, RunRequest

SESSIONS_PER_PAGE = 50
REQUESTS_PER_PAGE = 20


@frozen
class SessionsPage:
    """Newest first. If there are more, they come before the number `older`."""

    sessions: list[SessionInfo]
    older: int | None


@frozen(kw_only=True)
class Question:
    """An open `request`, without the values of a secret tool. It may outlast its time."""

    request: ApprovalRequest
    run: RunRequest
    is_secret: bool
    has_expired: bool


@frozen
class InboxPage:
    """Oldest first. If there are more, they come after the number `newer`."""

    questions: list[Question]
    newer: int | None


async def read_sessions(core: Core, viewer: str | None, query: SessionQuery) -> SessionsPage:
    """The root sessions that match."""
    part = await newest_sessions(core, viewer, query, SESSIONS_PER_PAGE)
    return SessionsPage(part.items, part.next)


async def read_inbox(core: Core, viewer: str | None, after: int) -> InboxPage:
    """The open requests."""
    part = await oldest_approvals(core, viewer, after, REQUESTS_PER_PAGE)
    return InboxPage([question_of(core, approval) for approval in part.items], part.next)


def question_of(core: Core, approval: OpenApproval) -> Question:
    """A request as the inspector may show it."""
    return Question(
        request=masked_request(approval),
        run=approval.run,
        is_secret=approval.request.call.secret,
        has_expired=core.services.approvals.expired(approval),
    )
