"""Keeps a few long conversations loaded between their runs."""

from attrs import evolve

from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.recovery import Recovered
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import SessionKey

_SESSIONS_KEPT = 128
_MESSAGES_WORTH_KEEPING = 32


class IdleSessions:
    """Loading costs as much as a history is long, so each run would cost more than the last."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._logs: dict[SessionKey, SessionLog] = {}

    def keep(self, log: SessionLog) -> None:
        """Hold on to a session whose last run has ended, letting go of the longest idle."""
        if len(log.kernel.history) >= _MESSAGES_WORTH_KEEPING and log.is_saved:
            self._logs[log.key] = log
            if len(self._logs) > _SESSIONS_KEPT:
                del self._logs[next(iter(self._logs))]

    async def take(self, key: SessionKey) -> Recovered | None:
        """The session under its next lease, if it is here and nobody has had it since."""
        log = self._logs.pop(key, None)
        if log is None:
            return None
        inbox = await self._services.store.inbox(key)
        # A tree that was erased and made again may have come to the same epoch.
        if inbox.tree.epoch != log.lease.epoch or not await self._is_the_same_tree(log):
            return None
        log.lease = evolve(log.lease, epoch=log.lease.epoch + 1)
        return Recovered(log, inbox)

    async def _is_the_same_tree(self, log: SessionLog) -> bool:
        return await self._services.store.run(log.last_run_id) is not None
