"""The first steps of a run's life: its start, or what makes good the end of its last life."""

from collections.abc import Iterable

from attrs import asdict, evolve

from greenroom.actors._agents.plans import Plan
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.meter import Meter
from greenroom.actors._sessions.brood import Brood
from greenroom.actors._sessions.course import Course
from greenroom.actors._sessions.recovery import Recovered
from greenroom.effects._stores.records import RunRequest
from greenroom.kernel import (
    CancelReason,
    Command,
    ConfigureRun,
    Effect,
    ExecuteTool,
    Interrupted,
    LoadWorkflow,
    SpawnChild,
    StartRun,
)
from greenroom.kernel._values.budgets import without_closing_call


def begin(course: Course, brood: Brood, session: Recovered, briefed: Iterable[Command]) -> None:
    """Cast and configure the run, then start it or pick it up. `briefed` goes before a start."""
    run, kernel = course.run, course.log.kernel
    limits = without_closing_call(run.request.limits) if run.role.plan else run.request.limits
    run.meter = Meter(limits, run.parent.meter if run.parent else None)
    run.feed.advance(course.log.observation_count)
    run.prompt_is_fresh = False
    # A handoff that is yet to take effect leaves the old agent's calls to that agent.
    run.cast_speaker(kernel.config.speaker if kernel.run_id else kernel.speaker)
    if run.role.is_stand_in:
        run.cancel(CancelReason.USER)
    else:
        _configure(course)
    if kernel.run_id == run.request.id:
        _pick_up(course, brood, session)
        return
    for command in briefed:
        course.step(command)
    course.take_commands()
    course.step(_start_of(run.request, run.role.plan))


def _configure(course: Course) -> None:
    kernel, role = course.log.kernel, course.run.role
    patch = role.patch_for(kernel.config)
    if kernel.run_id is None and kernel.speaker != role.settings.speaker:
        # The agent that had the conversation is gone.
        patch = evolve(patch or ConfigureRun(), speaker=role.settings.speaker)
    if patch is not None:
        course.step(patch)


def _pick_up(course: Course, brood: Brood, session: Recovered) -> None:
    run, kernel = course.run, course.log.kernel
    for effect in list(kernel.pending.values()):
        if isinstance(effect, ExecuteTool) and effect.id in session.started:
            course.earlier_calls += (effect.call.id,)
        child = session.children.get(effect.id)
        if child is None or not isinstance(effect, SpawnChild):
            course.note(effect)
        elif isinstance(child, Recovered):
            brood.reattach(effect, child)
        else:
            brood.take_ending(effect, child)
    # What reached the mailbox before a restart is better than what the store can tell.
    course.take_answers()
    for effect_id in session.started:
        if _is_repeatable(run, kernel.pending.get(effect_id)):
            course.repeats += (effect_id,)
        else:
            course.step(Interrupted(effect_id=effect_id, started=True))
    if course.result is None:
        course.take_commands()  # A critical signal must not find work started that it could spare.
    if course.preempt is not None:
        brood.cancel()
    run.meter.charge(course.result.usage if course.result else kernel.usage)


def _is_repeatable(run: LiveRun, effect: Effect | None) -> bool:
    tool = run.role.tool(effect.call.name) if isinstance(effect, ExecuteTool) else None
    return tool is not None and tool.terms.repeatable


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
