"""What happened to a session between its messages, as its journal has it."""

from datetime import UTC, datetime

from attrs import frozen

from greenroom.actors._watching.remarks import remark_on
from greenroom.effects._stores.records import SessionKey
from greenroom.effects._stores.store import Store
from greenroom.kernel import MessageAdded

_RECORDS_PER_READ = 256


@frozen(kw_only=True)
class Remark:
    """It came when the conversation had `after_messages`. `kind` is the observation's."""

    after_messages: int
    at: datetime
    kind: str
    text: str


async def read_remarks(store: Store, session: SessionKey) -> list[Remark]:
    """All of them, oldest first."""
    remarks, count, step = [], 0, 0
    while records := await store.journal(session, after=step, limit=_RECORDS_PER_READ):
        step = records[-1].step_seq
        for record in records:
            at = datetime.fromtimestamp(record.at_ms / 1000, UTC)
            for seen in record.observations:
                if isinstance(seen, MessageAdded):
                    count = max(count, seen.position + 1)
                elif text := remark_on(seen):
                    remarks.append(Remark(after_messages=count, at=at, kind=seen.kind, text=text))
    return remarks
