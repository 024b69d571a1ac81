"""Keeps a few long conversations loaded between their runs."""

from greenroom.actors._sessions.log import SessionLog
from greenroom.effects._stores.records import SessionKey
from greenroom.effects._stores.store import Store

_SESSIONS_KEPT = 128
_MESSAGES_WORTH_KEEPING = 32


class IdleSessions:
    """Loading costs as much as a history is long, so each run would cost more than the last."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._logs: dict[SessionKey, SessionLog] = {}

    def keep(self, log: SessionLog) -> None:
        """Hold on to a session whose last run has ended, letting go of the longest idle."""
        if len(log.kernel.history) >= _MESSAGES_WORTH_KEEPING:
            self._logs[log.key] = log
            if len(self._logs) > _SESSIONS_KEPT:
                del self._logs[next(iter(self._logs))]

    async def take(self, key: SessionKey) -> SessionLog | None:
        """The session, if it is here and no other runtime has used it since."""
        log = self._logs.pop(key, None)
        if log is not None and await self._store.is_idle_at(key, log.kernel.step_seq):
            return log
        return None
