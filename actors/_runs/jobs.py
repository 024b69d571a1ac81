"""Effects at work. Executors are shared, but each job runs in the nursery of its own run."""

import contextvars
from abc import ABC, abstractmethod
from collections.abc import Iterator

import trio

from greenroom.actors._runs.tracing import RunTrace
from greenroom.kernel import Answer, Interrupted
from greenroom.kernel._protocol.events import WorkAnswer
from greenroom.supervision import Mailbox


class Job(ABC):
    """One pending effect, from the moment that it is handed to an executor."""

    name: str
    effect_id: str
    started = False
    """Whether the world may have noticed it."""
    must_finish = False
    """Whether stopping it now would leave a tool call in doubt."""
    is_work = True
    """Whether it does more than wait for a person or for `due_ms`."""
    due_ms: int | None = None

    @abstractmethod
    async def perform(self) -> Answer | None:
        """Do the work, turning every failure into an answer. None: it is answered elsewhere."""

    def interruption(self) -> WorkAnswer:
        """What became of it, given that it was cut short."""
        return Interrupted(effect_id=self.effect_id, started=self.started)

    def release(self) -> None:  # noqa: B027
        """Called when its effect is no longer pending, or its run is stopping."""


class Jobs:
    """A run's handle on its nursery, which declines work once the run has closed.

    The bare nursery would raise instead, in an executor that other sessions depend on.
    """

    __slots__ = ("_answers", "_jobs", "_nursery", "_trace", "_variables", "open")

    def __init__(
        self,
        nursery: trio.Nursery,
        variables: contextvars.Context,
        answers: Mailbox[Answer | None],
        trace: RunTrace | None,
    ) -> None:
        self._nursery = nursery
        self._variables = variables
        self._answers = answers
        self._trace = trace
        self._jobs: dict[str, Job] = {}
        self.open = True

    def __iter__(self) -> Iterator[Job]:
        return iter(self._jobs.values())

    def add(self, job: Job) -> None:
        """Take note of a job that is on its way to an executor."""
        self._jobs[job.effect_id] = job

    def get(self, effect_id: str) -> Job | None:
        """The job of a pending effect."""
        return self._jobs.get(effect_id)

    def wants(self, job: Job) -> bool:
        """Whether anyone still awaits the job."""
        return self.open and job.effect_id in self._jobs

    def encloses(self, task: trio.lowlevel.Task) -> bool:
        """Whether `task` is one of its jobs, or is below one."""
        nursery = task.parent_nursery
        while nursery is not None and nursery is not self._nursery:
            nursery = nursery.parent_task.parent_nursery
        return nursery is not None

    def start(self, job: Job) -> None:
        """Run the job, with the context variables of the run's caller, if it is still wanted."""
        if self.wants(job):
            self._variables.run(lambda: self._nursery.start_soon(self._perform, job, name=job.name))

    def remove(self, effect_id: str) -> None:
        """Let go of the job of an effect that is no longer pending."""
        if job := self._jobs.pop(effect_id, None):
            job.release()

    def close(self, *, cancel: bool = True, reason: str | None = None) -> None:
        """Cancel every job, and the wait of the session actor with them.

        A run that has ended by itself has none left, and is spared the cost of a cancel.
        """
        if self.open:
            self.open = False
            if cancel:
                self._nursery.cancel_scope.cancel(reason)
            for job in self._jobs.values():
                job.release()

    # Ctrl-C then reaches the main task, and cancels the run by the one path.
    @trio.lowlevel.enable_ki_protection
    async def _perform(self, job: Job) -> None:
        if self._trace is not None:
            self._trace.enter_job(job.effect_id)
        try:
            if self.wants(job) and (answer := await job.perform()):
                self._answers.tell_nowait(answer)
        except trio.Cancelled as cancelled:
            # Nobody reads it, and it would keep all of the job's frames until the nursery ends.
            cancelled.__traceback__ = None
            raise
