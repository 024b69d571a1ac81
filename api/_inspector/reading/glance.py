"""The little that it takes to tell whether a tree has changed."""

import hashlib

from attrs import frozen

from greenroom._inspector.reading.lists import Question, question_of
from greenroom.actors._past import listing
from greenroom.actors._past.listing import SessionInfo
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.browsing import Member
from greenroom.effects._stores.records import OpenDoubt, SessionKey


@frozen(kw_only=True)
class Glance:
    """A tree at one moment. While its `stamp` stays the same, so does all that is shown of it."""

    root: SessionKey
    info: SessionInfo
    members: tuple[Member, ...]
    questions: list[Question]
    doubts: tuple[OpenDoubt, ...]
    stamp: str


async def glance_at(core: Core, root: SessionKey) -> Glance:
    """Raises `SessionNotFound`."""
    store = core.services.store
    if (found := await listing.find(store, root)) is None:
        raise listing.not_found(root)
    [info] = await listing.describe(store, core.services.host, [found])
    outline = await store.outline(root)
    questions = [question_of(core, approval) for approval in outline.approvals]
    # A run that joins the queue of a live session is no step, and changes nothing else.
    queue = [run.id for run in (await store.inbox(root)).runs]
    answerable = [each.request.id for each in questions if not each.has_expired]
    facts = repr((found.tree, info.state, outline.members, queue, answerable))
    return Glance(
        root=root,
        info=info,
        members=outline.members,
        questions=questions,
        doubts=outline.doubts,
        stamp=hashlib.blake2b(facts.encode(), digest_size=12).hexdigest(),
    )
