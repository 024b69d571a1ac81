"""A memory store that forgets what has been measured."""

from collections.abc import Collection

from greenroom.effects._stores.memory.store import MemoryStore
from greenroom.effects._stores.records import SessionKey, derived_id
from greenroom.effects._stores.writes import Append, Write
from greenroom.kernel import ChildSpawned


class ForgetfulStore(MemoryStore):
    """`launches` has, for the id of each child run, the id of the call that started it."""

    def __init__(self) -> None:
        super().__init__()
        self.launches: dict[str, str] = {}

    def write_nowait(self, write: Write) -> Exception | None:
        if type(write) is Append:
            for record in write.records:
                for seen in record.observations:
                    if type(seen) is ChildSpawned:
                        child_id = derived_id("run", record.run_id, seen.spawn.id)
                        self.launches[child_id] = seen.spawn.call.id
        return super().write_nowait(write)

    def forget(self, roots: Collection[SessionKey]) -> None:
        """Drop trees that nobody owns, in one pass. To delete each would take a pass each."""
        tables = self._tables
        for run in [run.request for run in tables.runs.values() if run.request.root in roots]:
            del tables.runs[run.id]
            tables.sessions.pop(run.session, None)
            tables.records.pop(run.id, None)
            self.launches.pop(run.id, None)
        tables.doubts = {k: v for k, v in tables.doubts.items() if v.run.root not in roots}
        tables.notices = [notice for notice in tables.notices if notice.run.root not in roots]
