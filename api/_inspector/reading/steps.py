"""A stretch of one session's journal, with what its descendants did meanwhile."""

from collections import deque

from attrs import frozen

from greenroom._inspector.reading.family import Node
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.records import Record, derived_id
from greenroom.kernel import Answer, CancelOperation, ChildSpawned, PreemptResult, SubAgentCompleted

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
    named = {id for record in own for id in (*_children_started(record), *children_ended(record))}
    is_latest = until == session.steps
    waiting = deque(
        child
        for child in session.children
        if child.key.id in named or (is_latest and child.unfinished)
    )
    while waiting and len(records) < _MOST_LANES and room > 0:
        node = waiting.popleft()
        skipped = max(0, node.steps - STEPS_PER_PAGE)
        records[node] = await store.journal(node.key, after=skipped, limit=STEPS_PER_PAGE)
        room -= len(records[node])
        waiting += node.children
    left_out = sum(1 for node in waiting for _ in node.with_descendants())
    return Stretch(session=session, after=after, until=until, records=records, left_out=left_out)


def answers_in(record: Record) -> tuple[Answer, ...]:
    """A cancel or a preemption answers many effects in one step."""
    event = record.event
    if isinstance(event, CancelOperation | PreemptResult):
        return event.outcomes
    return (event,) if isinstance(event, Answer) else ()


def children_ended(record: Record) -> list[str]:
    """The ids of the sessions whose results this step takes."""
    ended = (each for each in answers_in(record) if isinstance(each, SubAgentCompleted))
    return [derived_id("child", record.run_id, each.effect_id) for each in ended]


def _children_started(record: Record) -> list[str]:
    started = (each for each in record.observations if isinstance(each, ChildSpawned))
    return [derived_id("child", record.run_id, each.spawn.id) for each in started]
