"""What every executor actor does."""

import math

import trio

from greenroom.actors._runs.jobs import Job, Jobs
from greenroom.supervision import Mailbox


class Executor:
    """Takes jobs from all sessions and starts each in its own run. Subclasses hold the limits."""

    def __init__(self) -> None:
        # Never full, since each pending effect has one job and the actor never waits for one.
        self.mailbox: Mailbox[tuple[Job, Jobs]] = Mailbox(math.inf)

    def send(self, job: Job, jobs: Jobs) -> None:
        """Ask for a job to be performed."""
        jobs.add(job)
        self.mailbox.tell_nowait((job, jobs))

    @trio.lowlevel.enable_ki_protection
    async def serve(self) -> None:
        """The actor's loop. It holds no job across a wait, so a restart loses none."""
        while True:
            self._take_all(await self.mailbox.receive_batch())

    def _take_all(self, batch: list[tuple[Job, Jobs]]) -> None:
        for job, jobs in batch:
            self._take(job, jobs)

    def _take(self, job: Job, jobs: Jobs) -> None:
        jobs.start(job)
