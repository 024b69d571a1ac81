"""A page of the sessions, and a page of the inbox. Neither grows with the store."""

from attrs import evolve, frozen

from greenroom.actors._approvals.requests import ApprovalRequest
from greenroom.actors._past import listing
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
    store, host = core.services.store, core.services.host
    query = evolve(query, alive=await listing.living_owners(store, host), now_ms=host.now_ms())
    found = await store.find_sessions(viewer, query, limit=SESSIONS_PER_PAGE + 1)
    shown = found[:SESSIONS_PER_PAGE]
    older = shown[-1].tree.number if len(found) > len(shown) else None
    return SessionsPage(await listing.describe(store, host, shown), older)


async def read_inbox(core: Core, viewer: str | None, after: int) -> InboxPage:
    """The open requests."""
    found = await core.services.store.approvals(viewer, after=after, limit=REQUESTS_PER_PAGE + 1)
    shown = found[:REQUESTS_PER_PAGE]
    newer = shown[-1].number if len(found) > len(shown) else None
    return InboxPage([question_of(core, approval) for approval in shown], newer)


def question_of(core: Core, approval: OpenApproval) -> Question:
    """A request as the inspector may show it."""
    return Question(
        request=masked_request(approval),
        run=approval.run,
        is_secret=approval.request.call.secret,
        has_expired=core.services.approvals.expired(approval),
    )
