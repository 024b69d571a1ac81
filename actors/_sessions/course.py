"""The steps of one life of a run, and what they have asked for that is yet to be done."""

from greenroom.actors._executors.model_calls import ModelJob
from greenroom.actors._runs.jobs import Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions.log import SessionLog
from greenroom.kernel import (
    Done,
    Effect,
    Event,
    Interrupted,
    Preempt,
    PreemptResult,
    RunResult,
)
from greenroom.kernel._protocol.events import WorkAnswer


class Course:
    """`result` is set once the run has ended, and `preempt` while its work is to be stopped.

    `earlier_calls` had started in an earlier life, and `repeats` are the effects of those among
    them that are repeatable.
    """

    __slots__ = ("earlier_calls", "log", "preempt", "repeats", "result", "run", "unsent")

    def __init__(self, run: LiveRun, log: SessionLog) -> None:
        self.run = run
        self.log = log
        self.result: RunResult | None = None
        self.preempt: Preempt | None = None
        self.unsent: list[Effect] = []
        self.earlier_calls: tuple[str, ...] = ()
        self.repeats: tuple[str, ...] = ()

    def step(self, event: Event) -> None:
        """Give the kernel an event. Nothing that follows from it may be sent before `save`."""
        step = self.log.step(self.run.request.id, event)
        if self.run.trace is not None:
            self.run.trace.note_step(event, step)
        for effect in step.effects:
            self.note(effect)

    def note(self, effect: Effect) -> None:
        """Keep an effect until it can be acted on."""
        if self.run.trace is not None:
            self.run.trace.note_effect(effect)
        if type(effect) is Done:
            self.result = effect.result
            self.run.disarm()
        elif type(effect) is Preempt:
            self.preempt = effect
        else:
            self.unsent.append(effect)

    def take_answers(self) -> None:
        """Step the answers that have come."""
        for answer in self.run.take_answers():
            self.step(answer)

    def take_commands(self) -> None:
        """Step the commands that have come from the inbox."""
        for command in self.log.take_commands():
            self.step(command)

    async def save(self, *, checkpoint: bool = False) -> None:
        """Store the steps so far, and then tell the watchers."""
        await self.log.save(checkpoint=checkpoint)
        jobs = self.run.jobs
        is_writing = jobs is not None and jobs.open and ModelJob in map(type, jobs)
        self.run.feed.advance(self.log.observation_count, is_writing=is_writing)

    def outcomes(self, jobs: Jobs) -> tuple[WorkAnswer, ...]:
        """What became of each pending effect, now that all work has stopped."""
        answers = self.run.take_answers()
        outcomes = {each.effect_id: each for each in answers if not isinstance(each, PreemptResult)}
        for effect_id in self.log.kernel.pending:
            if effect_id not in outcomes:
                is_repeat = effect_id in self.repeats
                job = None if is_repeat else jobs.get(effect_id)
                unsent = Interrupted(effect_id=effect_id, started=is_repeat)
                outcomes[effect_id] = job.interruption() if job else unsent
        return tuple(outcomes.values())
