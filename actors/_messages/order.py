"""Keeps the messages of one turn in the order of their calls, though the calls run at once."""

from collections.abc import Collection
from itertools import takewhile
from weakref import WeakSet

from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun


class CallOrder:
    """Lets a call through once each earlier call of these `tools` has passed or has ended."""

    def __init__(self, tools: Collection[str]) -> None:
        self._job_names = {f"tool {name}" for name in tools}
        self._passed: WeakSet[Job] = WeakSet()

    async def wait(self, run: LiveRun, job: Job) -> None:
        """A call that is refused never comes here. Its result wakes the run's feed."""
        while any(
            earlier.name in self._job_names and earlier not in self._passed
            for earlier in takewhile(lambda each: each is not job, run.jobs or ())
        ):
            await run.feed.wait_changed()

    def note_passed(self, run: LiveRun, job: Job) -> None:
        """The call's message is stored, or never will be."""
        self._passed.add(job)
        run.feed.wake()
