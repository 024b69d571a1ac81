"""A stretch of one session's journal, with what its descendants did meanwhile."""

import math
from collections import deque

from attrs import frozen

from greenroom._inspector.reading.family import Node
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.records import Record

STEPS_PER_PAGE = 100
_MOST_LANES = 24
_MOST_STEPS = 600


@frozen(kw_only=True)
class Stretch:
    """The steps of `session` that follow the step `after`, up to and with the step `until`.

    `records` has those, and those of the descendants that fit. So many others are `left_out`.
    """

    session: Node
    after: int
    until: int
    records: dict[Node, list[Record]]
    left_out: int


async def read_stretch(core: Core, session: Node, until: int) -> Stretch:
    """The page that ends with the step `until`, or with the latest."""
    store = core.services.store
    until = min(until, session.steps)
    after = max(0, until - STEPS_PER_PAGE)
    own = await store.journal(session.key, after=after, limit=until - after)
    records, room = {session: own}, _MOST_STEPS - len(own)
    first_ms = own[0].at_ms if own and after else 0
    last_ms = own[-1].at_ms if own and until < session.steps else math.inf
    waiting = deque(
        child
        for child in session.children
        if first_ms <= child.runs[0].request.created_ms <= last_ms
    )
    while waiting and len(records) < _MOST_LANES and room > 0:
        node = waiting.popleft()
        skipped = max(0, node.steps - STEPS_PER_PAGE)
        records[node] = await store.journal(node.key, after=skipped, limit=STEPS_PER_PAGE)
        room -= len(records[node])
        waiting += node.children
    left_out = sum(1 for node in waiting for _ in node.with_descendants())
    return Stretch(session=session, after=after, until=until, records=records, left_out=left_out)
