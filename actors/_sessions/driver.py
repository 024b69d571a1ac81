"""Takes one run from its start, or from where a crash left it, to its stored ending.

The session actor waits inside the nursery of the run's jobs, so a cancel, which closes that
nursery, reaches it without passing the mailbox. Children are in a nursery around that one: they
are cancelled by the same call, and are then awaited while they store their own endings.
"""

import trio

from greenroom.actors._runs.jobs import Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.meter import Meter
from greenroom.actors._sessions.children import completion, live_child, plan_child
from greenroom.actors._sessions.dispatch import dispatch
from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.recovery import Recovered
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import Inbox, RunRequest, StoredSession, Tree, derived_id
from greenroom.effects._stores.writes import Submit
from greenroom.kernel import (
    Answer,
    ApprovalError,
    ApprovalResult,
    CancelOperation,
    CancelReason,
    ConfigureRun,
    Done,
    Effect,
    Event,
    ExecuteTool,
    Interrupted,
    RunResult,
    SpawnChild,
    StartRun,
    TimerFired,
)


class RunDriver:
    """One life of one run.

    Constructing it is synchronous for the whole recovered tree, so every session's stored usage
    is on the meters before any job can spend.
    """

    def __init__(self, run: LiveRun, session: Recovered, services: Services) -> None:
        self._run = run
        self._log = session.log
        self._services = services
        self._result: RunResult | None = None
        self._unsent: list[Effect] = []
        self._repeats: tuple[str, ...] = ()
        self._recovered_children: dict[str, RunDriver] = {}
        run.meter = Meter(run.request.limits, run.parent.meter if run.parent else None)
        run.feed.advance(self._log.observation_count)
        run.prompt_is_fresh = False
        if not run.role.models:
            run.cancel(CancelReason.USER)
        elif not run.role.prompt_can_change:
            self._configure()
        if self._log.kernel.run_id == run.request.id:
            self._pick_up(session)
        else:
            request = run.request
            self._log.take_notes(request.id)
            self._step(
                StartRun(
                    text=request.prompt,
                    images=request.images,
                    run_id=request.id,
                    limits=request.limits,
                )
            )

    async def drive(self) -> RunResult | None:
        """The run's result, or None if it was stopped. Either way nothing of it is left running."""
        run, backends = self._run, self._services.tools.backends
        try:
            jobs = await self._work()
        finally:
            if backends.were_used_by(run.request.id):
                await backends.end_run(run.request.id)

        if self._result is None and run.cancel_reason is not None:
            self._step(CancelOperation(reason=run.cancel_reason, outcomes=self._outcomes(jobs)))
        elif self._result is None:  # It is stopping, and keeps whatever has come in.
            for answer in run.answers.drain():
                self._step(answer)
        await self._save(checkpoint=True)
        if self._result is not None:
            run.finish(self._result)
        return self._result

    async def _work(self) -> Jobs:
        run = self._run
        async with trio.open_nursery() as children:
            for effect_id, child in self._recovered_children.items():
                self._start_child(children, effect_id, child)
            self._recovered_children.clear()
            async with trio.open_nursery() as nursery:
                jobs = run.jobs = Jobs(nursery, run.caller.variables, run.answers)
                try:
                    await self._take_turns(jobs, children)
                finally:
                    jobs.close(cancel=self._result is None)
        return jobs

    async def _take_turns(self, jobs: Jobs, children: trio.Nursery) -> None:
        run = self._run
        while run.cancel_reason is None:
            await self._save()
            run.close_if_stopped()
            if self._result is not None or not jobs.open:
                return
            waiting = run.answers.drain()
            self._send_effects(jobs, children, answered={answer.effect_id for answer in waiting})
            may_unload = self._services.unload_after is not None and not waiting
            if may_unload and not any(job.is_work for job in jobs):
                run.note_lull()
            answers = waiting or await run.answers.receive_batch()
            self._log.take_notes(run.request.id)
            for answer in answers:
                self._step(answer)
                jobs.remove(answer.effect_id)
                if isinstance(answer, ApprovalResult | ApprovalError | TimerFired):
                    self._drop_settled_jobs(jobs)

    def _step(self, event: Event) -> None:
        for effect in self._log.step(self._run.request.id, event).effects:
            if isinstance(effect, Done):
                self._result = effect.result
                self._run.disarm()
            else:
                self._unsent.append(effect)

    async def _save(self, *, checkpoint: bool = False) -> None:
        await self._log.save(checkpoint=checkpoint)
        self._run.feed.advance(self._log.observation_count)

    def _send_effects(self, jobs: Jobs, children: trio.Nursery, answered: set[str]) -> None:
        """Send what is stored and still open: a quick approver can be ahead of the request."""
        if self._run.stopping:
            return
        pending = self._log.kernel.pending
        effects, self._unsent = self._unsent, []
        for effect in effects:
            if effect.id not in pending or effect.id in answered or isinstance(effect, Done):
                continue
            if isinstance(effect, SpawnChild):
                self._spawn(children, effect)
            else:
                dispatch(effect, self._run, jobs, self._log, self._services)

    def _drop_settled_jobs(self, jobs: Jobs) -> None:
        """A decision settles its timer too, and an expiry its request."""
        pending = self._log.kernel.pending
        for job in [job for job in jobs if job.effect_id not in pending]:
            jobs.remove(job.effect_id)

    def _outcomes(self, jobs: Jobs) -> tuple[Answer, ...]:
        """What became of each pending effect, now that all work has stopped."""
        outcomes = {answer.effect_id: answer for answer in self._run.answers.drain()}
        for effect_id in self._log.kernel.pending:
            if effect_id not in outcomes:
                is_repeat = effect_id in self._repeats
                job = None if is_repeat else jobs.get(effect_id)
                unsent = Interrupted(effect_id=effect_id, started=is_repeat)
                outcomes[effect_id] = job.interruption() if job else unsent
        return tuple(outcomes.values())

    def _configure(self) -> None:
        role, config = self._run.role, self._log.kernel.config
        if (config.instructions, config.tools) != (role.instructions, role.specs):
            self._step(ConfigureRun(instructions=role.instructions, tools=role.specs))

    def _pick_up(self, session: Recovered) -> None:
        run, kernel = self._run, self._log.kernel
        for effect in list(kernel.pending.values()):
            child = session.children.get(effect.id)
            if isinstance(child, Recovered):
                assert isinstance(effect, SpawnChild)
                self._recovered_children[effect.id] = self._child(effect, child.runs[0], child)
                continue
            self._unsent.append(effect)
            if child is not None:
                self._step(completion(self._run, effect.id, child))
                if ended := run.children.get(derived_id("run", run.request.id, effect.id)):
                    ended.finish(child)
        # What reached the mailbox before a restart is better than what the store can tell.
        for answer in run.answers.drain():
            self._step(answer)
        for effect_id in session.started:
            if self._is_repeatable(kernel.pending.get(effect_id)):
                self._repeats += (effect_id,)
            else:
                self._step(Interrupted(effect_id=effect_id, started=True))
        run.meter.charge(self._result.usage if self._result else kernel.usage)

    def _is_repeatable(self, effect: Effect | None) -> bool:
        tool = (
            self._run.role.tools.get(effect.call.name) if isinstance(effect, ExecuteTool) else None
        )
        return tool is not None and tool.terms.repeatable

    def _spawn(self, children: trio.Nursery, spawn: SpawnChild) -> None:
        services = self._services
        request = plan_child(self._run, spawn, services.host.now_ms())
        if isinstance(request, RunResult):
            self._run.answers.tell_nowait(completion(self._run, spawn.id, request))
            return
        inbox, lease = Inbox(tree=Tree(root=request.session)), self._log.lease
        log = SessionLog(request.session, StoredSession(inbox=inbox), lease, services)
        log.follow(services.journal.submit(Submit(request, lease)))
        self._start_child(children, spawn.id, self._child(spawn, request, Recovered(log, inbox)))

    def _child(self, spawn: SpawnChild, request: RunRequest, session: Recovered) -> "RunDriver":
        child = live_child(self._run, spawn, request, self._services.runs)
        return RunDriver(child, session, self._services)

    def _start_child(self, children: trio.Nursery, effect_id: str, child: "RunDriver") -> None:
        name = f"session {child._log.key}"
        children.start_soon(self._await_child, effect_id, child, name=name)

    @trio.lowlevel.enable_ki_protection
    async def _await_child(self, effect_id: str, child: "RunDriver") -> None:
        result = await child.drive()
        if result is not None:
            self._run.answers.tell_nowait(completion(self._run, effect_id, result))
