"""Takes one run from its start, or from where a crash left it, to its stored ending.

The session actor waits inside the nursery of the run's jobs, so a cancel, which closes that
nursery, reaches it without passing the mailbox. Children are in a nursery around that one: they
are cancelled by the same call, and are then awaited while they store their own endings.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import trio
from attrs import evolve

from greenroom._logs import current_run
from greenroom.actors._runs.jobs import Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.turnstile import WIDTH
from greenroom.actors._sessions.beginning import begin
from greenroom.actors._sessions.brood import Brood
from greenroom.actors._sessions.course import Course
from greenroom.actors._sessions.dispatch import dispatch
from greenroom.actors._sessions.recovery import PATCH, Recovered
from greenroom.actors._sessions.services import Services
from greenroom.kernel import (
    AddHistoryMessage,
    Answer,
    ApprovalError,
    ApprovalResult,
    CancelOperation,
    Command,
    CompleteRun,
    Message,
    PreemptResult,
    RunResult,
    SetTimer,
    SpawnChild,
    Termination,
    TimerFired,
)

if TYPE_CHECKING:
    from greenroom.actors._runs.worktrees import Worktrees

_SETTLE_OTHERS = (ApprovalResult, ApprovalError, TimerFired)


class RunDriver:
    """One life of one run.

    Constructing it is synchronous for the whole recovered tree, so every session's stored usage
    is on the meters before any job can spend.
    """

    def __init__(
        self, run: LiveRun, session: Recovered, services: Services, briefed: Iterable[Command] = ()
    ) -> None:
        self._run = run
        self._services = services
        self._course = Course(run, session.log)
        self._brood = Brood(self._course, services, RunDriver)
        self._has_timers = False
        begin(self._course, self._brood, session, briefed)

    async def drive(self) -> RunResult | None:
        """The run's result, or None if it was stopped. Either way nothing of it is left running."""
        run, course, backends = self._run, self._course, self._services.tools.backends
        current_run.set(run)
        await self._brood.tidy_up()
        try:
            jobs = await self._work()
            while self._finish_preempting(jobs):
                jobs = await self._work()
        finally:
            if backends.were_used_by(run.request.id):
                await backends.end_run(run.request.id)

        if course.result is None and run.cancel_reason is not None:
            course.step(CancelOperation(reason=run.cancel_reason, outcomes=course.outcomes(jobs)))
        elif course.result is None:
            course.take_answers()  # It is stopping, and keeps whatever has come in.
        if course.result is not None and run.worktrees is not None:
            await self._leave(run.worktrees, course.result)
        await course.save(checkpoint=True)
        if course.result is not None:
            run.finish(course.result)
        return course.result

    async def _work(self) -> Jobs:
        run, variables = self._run, self._run.caller.variables.copy()
        variables.run(current_run.set, run)
        async with self._brood.open_nursery() as children:
            self._brood.resume(children)
            async with trio.open_nursery() as nursery:
                jobs = run.jobs = Jobs(nursery, variables, run.answers, run.trace)
                try:
                    if run.worktrees is not None:
                        await self._enter(run.worktrees)
                    await self._take_turns(jobs)
                finally:
                    jobs.close(cancel=self._course.result is None)
        if self._course.earlier_calls and not run.stopping:
            await self._services.post.withdraw_questions(run, self._course.earlier_calls)
        return jobs

    async def _take_turns(self, jobs: Jobs) -> None:
        run, course = self._run, self._course
        while run.cancel_reason is None:
            if course.result is None or run.worktrees is None:  # Else it waits for the patch.
                await course.save()
            if run.turnstile is not None and run.turnstile.is_crowded and course.unsent:
                await run.turnstile.pass_through()
            run.close_if_stopped()
            if course.result is not None or not jobs.open:
                return
            if course.preempt is not None and not run.stopping:
                self._brood.cancel()
                return  # As for a cancel: leaving stops the jobs, and the children are awaited.
            waiting = run.take_answers()
            self._send_effects(jobs, waiting)
            if waiting or course.log.has_commands or (course.unsent and not run.stopping):
                self._take(waiting, jobs)
                continue
            if self._services.unload_after is not None and not any(job.is_work for job in jobs):
                run.note_lull()
            self._take(await run.answers.receive_batch(), jobs)

    def _send_effects(self, jobs: Jobs, waiting: Sequence[Answer]) -> None:
        """Send what is stored and still open: a quick approver can be ahead of the request.

        What follows the first few children stays unsent, for the next time round.
        """
        if self._run.stopping:
            return
        course = self._course
        pending = course.log.kernel.pending
        answered = {answer.effect_id for answer in waiting} if waiting else ()
        effects, course.unsent = course.unsent, []
        spawned = 0
        for place, effect in enumerate(effects):
            if spawned == WIDTH:
                course.unsent = effects[place:]
                return
            if effect.id not in pending or effect.id in answered:
                continue
            self._has_timers |= type(effect) is SetTimer and effect.purpose != "approval"
            if type(effect) is SpawnChild:
                self._brood.spawn(effect)
                spawned += 1
            else:
                dispatch(effect, self._run, jobs, course.log, self._services)

    def _take(self, answers: Sequence[Answer | None], jobs: Jobs) -> None:
        course, may_settle_others = self._course, self._has_timers
        course.take_commands()
        for answer in answers:
            if answer is not None:
                course.step(answer)
                jobs.remove(answer.effect_id)
                may_settle_others |= type(answer) in _SETTLE_OTHERS
        # A decision settles its timer too, an expiry its request, and a signal a sleep.
        if may_settle_others:
            pending = course.log.kernel.pending
            for job in [job for job in jobs if job.effect_id not in pending]:
                jobs.remove(job.effect_id)

    def _finish_preempting(self, jobs: Jobs) -> bool:
        """Tell the kernel what became of the work that it had stopped, if the run is to go on."""
        run, course, preempt = self._run, self._course, self._course.preempt
        if preempt is None or course.result is not None or run.cancel_reason or run.stopping:
            return False
        course.preempt = None
        course.step(PreemptResult(effect_id=preempt.id, outcomes=course.outcomes(jobs)))
        return True

    async def _enter(self, worktrees: "Worktrees") -> None:
        run, course = self._run, self._course
        if run.cancel_reason is not None or run.stopping:
            return
        if course.result is None:
            await course.save()  # The worktree of a child that is not stored could never be found.
        if failure := await worktrees.ensure():
            course.step(CompleteRun(failure=failure))

    async def _leave(self, worktrees: "Worktrees", result: RunResult) -> None:
        """The patch is stored with the ending, and only then do the files go."""
        course = self._course
        is_wanted = result.termination is not Termination.USER_ABORT and worktrees.are_made
        if is_wanted and (patch := await worktrees.patch()):
            course.step(AddHistoryMessage(message=Message("user", patch, code=PATCH)))
            course.result = evolve(result, patch=patch)
        await course.save(checkpoint=True)
        await worktrees.remove()
