"""The kernel's timers. They need no executor, since they share nothing."""

import trio

from greenroom.actors._runs.jobs import Job
from greenroom.effects._host import Host
from greenroom.kernel import SetTimer, TimerFired


class TimerJob(Job):
    """Sleeps until a stored moment, unless the wait that it bounds ends first."""

    name = "timer"
    is_work = False

    def __init__(self, effect: SetTimer, host: Host) -> None:
        self.effect_id = effect.id
        self.due_ms = self._at_ms = effect.at_ms
        self._host = host
        self._scope = trio.CancelScope()

    async def perform(self) -> TimerFired | None:
        """Answer when the moment has come."""
        with self._scope:
            await trio.sleep(max(0.0, self._at_ms / 1000 - self._host.now()))
            return TimerFired(effect_id=self.effect_id)
        return None

    def release(self) -> None:
        """Stop sleeping."""
        self._scope.cancel()
