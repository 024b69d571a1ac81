"""Takes one run from its start, or from where a crash left it, to its stored ending.

The session actor waits inside the nursery of the run's jobs, so a cancel, which closes that
nursery, reaches it without passing the mailbox. Children are in a nursery around that one: they
are cancelled by the same call, and are then awaited while they store their own endings.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import trio
from attrs import asdict, evolve

from greenroom.actors._agents.plans import Plan
from greenroom.actors._executors.model_calls import ModelJob
from greenroom.actors._runs.jobs import Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.meter import Meter
from greenroom.actors._sessions.briefing import briefing
from greenroom.actors._sessions.children import completion, live_child, plan_child, worktrees_of
from greenroom.actors._sessions.dispatch import dispatch
from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.placement import PlacedChild
from greenroom.actors._sessions.recovery import PATCH, Recovered
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import Inbox, RunRequest, StoredSession, Tree, derived_id
from greenroom.effects._stores.writes import Submit
from greenroom.kernel import (
    AddHistoryMessage,
    Answer,
    ApprovalError,
    ApprovalResult,
    Budget,
    BudgetRefused,
    CancelOperation,
    CancelReason,
    Command,
    CompleteRun,
    ConfigureRun,
    Done,
    Effect,
    Event,
    ExecuteTool,
    Interrupted,
    LoadWorkflow,
    Message,
    Preempt,
    PreemptResult,
    RunResult,
    SetTimer,
    SpawnChild,
    StartRun,
    Termination,
    TimerFired,
)
from greenroom.kernel._protocol.events import WorkAnswer
from greenroom.kernel._values.budgets import ONE_SUB_AGENT, without_closing_call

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
        self._log = session.log
        self._services = services
        self._result: RunResult | None = None
        self._unsent: list[Effect] = []
        self._repeats: tuple[str, ...] = ()
        self._preempt: Preempt | None = None
        self._has_timers = False
        self._leftovers: tuple[Worktrees, ...] = ()
        self._recovered_children: dict[str, RunDriver] = {}
        limits = without_closing_call(run.request.limits) if run.role.plan else run.request.limits
        run.meter = Meter(limits, run.parent.meter if run.parent else None)
        run.feed.advance(self._log.observation_count)
        run.prompt_is_fresh = False
        kernel = self._log.kernel
        # A handoff that is yet to take effect leaves the old agent's calls to that agent.
        run.cast_speaker(kernel.config.speaker if kernel.run_id else kernel.speaker)
        if run.role.is_stand_in:
            run.cancel(CancelReason.USER)
        else:
            self._configure()
        if kernel.run_id == run.request.id:
            self._pick_up(session)
        else:
            for command in briefed:
                self._step(command)
            self._take_notes()
            self._step(_start_of(run.request, run.role.plan))

    async def drive(self) -> RunResult | None:
        """The run's result, or None if it was stopped. Either way nothing of it is left running."""
        run, backends = self._run, self._services.tools.backends
        # Before the step that takes in their children's endings is stored, and they are forgotten.
        for worktrees in self._leftovers:
            await worktrees.remove()
        try:
            jobs = await self._work()
            while self._finish_preempting(jobs):
                jobs = await self._work()
        finally:
            if backends.were_used_by(run.request.id):
                await backends.end_run(run.request.id)

        if self._result is None and run.cancel_reason is not None:
            self._step(CancelOperation(reason=run.cancel_reason, outcomes=self._outcomes(jobs)))
        elif self._result is None:  # It is stopping, and keeps whatever has come in.
            for answer in run.take_answers():
                self._step(answer)
        if self._result is not None and run.worktrees is not None:
            await self._end_in(run.worktrees, self._result)
        await self._save(checkpoint=True)
        if self._result is not None:
            run.finish(self._result)
        return self._result

    async def _end_in(self, worktrees: "Worktrees", result: RunResult) -> None:
        """The patch is stored with the ending, and only then do the files go."""
        is_wanted = result.termination is not Termination.USER_ABORT and worktrees.are_made
        if is_wanted and (patch := await worktrees.patch()):
            self._step(AddHistoryMessage(message=Message("user", patch, code=PATCH)))
            self._result = evolve(result, patch=patch)
        await self._save(checkpoint=True)
        await worktrees.remove()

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
        may_work = run.cancel_reason is None and not run.stopping
        if run.worktrees is not None and may_work:
            await self._save()  # A worktree of a child that is not stored could never be found.
            if failure := await run.worktrees.ensure():
                self._step(CompleteRun(failure=failure))
        while run.cancel_reason is None:
            if self._result is None or run.worktrees is None:
                await self._save()
            run.close_if_stopped()
            if self._result is not None or not jobs.open:
                return
            if self._preempt is not None and not run.stopping:
                # As for a cancel: leaving stops the jobs, and the children are then awaited.
                self._cancel_children()
                return
            waiting = run.take_answers()
            self._send_effects(jobs, children, answered={answer.effect_id for answer in waiting})
            if waiting or self._log.has_notes:
                self._take(waiting, jobs)
                continue
            if self._services.unload_after is not None and not any(job.is_work for job in jobs):
                run.note_lull()
            self._take(await run.answers.receive_batch(), jobs)

    def _take(self, answers: Sequence[Answer | None], jobs: Jobs) -> None:
        may_settle_others = self._has_timers
        self._take_notes()
        for answer in answers:
            if answer is not None:
                self._step(answer)
                jobs.remove(answer.effect_id)
                may_settle_others |= type(answer) in _SETTLE_OTHERS
        if may_settle_others:
            self._drop_settled_jobs(jobs)

    def _take_notes(self) -> None:
        for note in self._log.take_notes():
            self._step(note)

    def _cancel_children(self) -> None:
        for child in self._run.children.values():
            child.cancel(CancelReason.USER)

    def _finish_preempting(self, jobs: Jobs) -> bool:
        """Tell the kernel what became of the work that it had stopped, if the run is to go on."""
        run, preempt = self._run, self._preempt
        if preempt is None or self._result is not None or run.cancel_reason or run.stopping:
            return False
        self._preempt = None
        self._step(PreemptResult(effect_id=preempt.id, outcomes=self._outcomes(jobs)))
        return True

    def _step(self, event: Event) -> None:
        for effect in self._log.step(self._run.request.id, event).effects:
            self._note_effect(effect)

    def _note_effect(self, effect: Effect) -> None:
        if isinstance(effect, Done):
            self._result = effect.result
            self._run.disarm()
        elif isinstance(effect, Preempt):
            self._preempt = effect
        else:
            self._unsent.append(effect)

    async def _save(self, *, checkpoint: bool = False) -> None:
        await self._log.save(checkpoint=checkpoint)
        jobs = self._run.jobs
        is_writing = jobs is not None and jobs.open and any(type(job) is ModelJob for job in jobs)
        self._run.feed.advance(self._log.observation_count, is_writing=is_writing)

    def _send_effects(self, jobs: Jobs, children: trio.Nursery, answered: set[str]) -> None:
        """Send what is stored and still open: a quick approver can be ahead of the request."""
        if self._run.stopping:
            return
        pending = self._log.kernel.pending
        effects, self._unsent = self._unsent, []
        for effect in effects:
            if effect.id not in pending or effect.id in answered:
                continue
            self._has_timers |= isinstance(effect, SetTimer) and effect.purpose != "approval"
            if isinstance(effect, SpawnChild):
                self._spawn(children, jobs, effect)
            else:
                dispatch(effect, self._run, jobs, self._log, self._services)

    def _drop_settled_jobs(self, jobs: Jobs) -> None:
        """A decision settles its timer too, an expiry its request, and a signal a sleep."""
        pending = self._log.kernel.pending
        for job in [job for job in jobs if job.effect_id not in pending]:
            jobs.remove(job.effect_id)

    def _outcomes(self, jobs: Jobs) -> tuple[WorkAnswer, ...]:
        """What became of each pending effect, now that all work has stopped."""
        answers = self._run.take_answers()
        outcomes = {each.effect_id: each for each in answers if not isinstance(each, PreemptResult)}
        for effect_id in self._log.kernel.pending:
            if effect_id not in outcomes:
                is_repeat = effect_id in self._repeats
                job = None if is_repeat else jobs.get(effect_id)
                unsent = Interrupted(effect_id=effect_id, started=is_repeat)
                outcomes[effect_id] = job.interruption() if job else unsent
        return tuple(outcomes.values())

    def _configure(self) -> None:
        kernel, role = self._log.kernel, self._run.role
        patch = role.patch_for(kernel.config)
        if kernel.run_id is None and kernel.speaker != role.settings.speaker:
            # The agent that had the conversation is gone.
            patch = evolve(patch or ConfigureRun(), speaker=role.settings.speaker)
        if patch is not None:
            self._step(patch)

    def _pick_up(self, session: Recovered) -> None:
        run, kernel = self._run, self._log.kernel
        for effect in list(kernel.pending.values()):
            child = session.children.get(effect.id)
            if isinstance(child, Recovered):
                assert isinstance(effect, SpawnChild)
                self._recovered_children[effect.id] = self._child(effect, child.runs[0], child)
                run.meter.charge(ONE_SUB_AGENT)
                continue
            self._note_effect(effect)
            if child is not None:
                assert isinstance(effect, SpawnChild)
                if worktrees := worktrees_of(run, effect, self._services.host):
                    self._leftovers += (worktrees,)
                self._step(completion(self._run, effect.id, child))
                if ended := run.children.get(derived_id("run", run.request.id, effect.id)):
                    ended.finish(child)
        # What reached the mailbox before a restart is better than what the store can tell.
        for answer in run.take_answers():
            self._step(answer)
        for effect_id in session.started:
            if self._is_repeatable(kernel.pending.get(effect_id)):
                self._repeats += (effect_id,)
            else:
                self._step(Interrupted(effect_id=effect_id, started=True))
        if self._result is None:
            self._take_notes()  # A critical signal must not find work started that it could spare.
        if self._preempt is not None:
            self._cancel_children()
        run.meter.charge(self._result.usage if self._result else kernel.usage)

    def _is_repeatable(self, effect: Effect | None) -> bool:
        tool = self._run.role.tool(effect.call.name) if isinstance(effect, ExecuteTool) else None
        return tool is not None and tool.terms.repeatable

    def _spawn(self, children: trio.Nursery, jobs: Jobs, spawn: SpawnChild) -> None:
        services = self._services
        request = plan_child(self._run, spawn, services)
        if isinstance(request, RunResult):
            self._run.answers.tell_nowait(completion(self._run, spawn.id, request, started=False))
            return
        if not self._run.meter.reserve_sub_agent():
            refusal = BudgetRefused(effect_id=spawn.id, budget=Budget.SUB_AGENTS)
            self._run.answers.tell_nowait(refusal)
            return
        if spawn.terms.isolation == "remote" and services.placement is not None:
            placed = PlacedChild(spawn.id, request, services.placement)
            jobs.add(placed)
            jobs.start(placed)
            return
        inbox, lease = Inbox(tree=Tree(root=request.session)), self._log.lease
        log = SessionLog(request.session, StoredSession(inbox=inbox), lease, services)
        log.follow(services.journal.submit(Submit(request, lease)))
        self._start_child(children, spawn.id, self._child(spawn, request, Recovered(log, inbox)))

    def _child(self, spawn: SpawnChild, request: RunRequest, session: Recovered) -> "RunDriver":
        child = live_child(self._run, spawn, request, self._services)
        briefed = briefing(spawn.terms.inherits, self._run.role, self._log.kernel, child.role)
        return RunDriver(child, session, self._services, briefed)

    def _start_child(self, children: trio.Nursery, effect_id: str, child: "RunDriver") -> None:
        name = f"session {child._log.key}"
        children.start_soon(self._await_child, effect_id, child, name=name)

    @trio.lowlevel.enable_ki_protection
    async def _await_child(self, effect_id: str, child: "RunDriver") -> None:
        result = await child.drive()
        if result is not None:
            self._run.answers.tell_nowait(completion(self._run, effect_id, result))


def _start_of(request: RunRequest, plan: Plan | None) -> StartRun:
    start = StartRun(
        text=request.prompt,
        images=request.images,
        run_id=request.id,
        limits=request.limits,
        criteria=request.criteria,
        grant=request.grant,
        wakes=request.wakes,
    )
    if plan is None:
        return start
    graph, text = plan.graph_and_input(request.prompt)
    return LoadWorkflow(graph=graph, **asdict(evolve(start, text=text), recurse=False))
