"""The life of a run.

The rules for events only record what happened. `advance` then derives what comes next, so there
is one place that closes a turn and one that ends a run, whatever the cause.
"""

from greenroom.kernel._conduct.protocol import BudgetUsageReported
from greenroom.kernel._context.task import Task, updated
from greenroom.kernel._loop import (
    abandoning,
    answers,
    criteria,
    handoffs,
    memory,
    prompts,
    rounds,
    settings,
    signals,
    turns,
    workflows,
)
from greenroom.kernel._loop.conduct import milestones
from greenroom.kernel._loop.context import chores
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending, RunState
from greenroom.kernel._protocol.effects import Done
from greenroom.kernel._protocol.events import (
    CancelOperation,
    CompleteRun,
    LoadWorkflow,
    Resume,
    StartRun,
)
from greenroom.kernel._protocol.observations import RunFinished
from greenroom.kernel._values.endings import NodeResult, Pace, RunResult, Termination
from greenroom.kernel._values.messages import Message

_CLEARED_WITH_A_RUN = Task(criteria=())
_CLEARED_WHEN_DONE = Task(
    criteria=(),
    plan=(),
    current_step=0,
    progress="",
    scratchpad="",
    blocked_on=(),
    preserved_refs=(),
)


def start(draft: Draft, event: StartRun) -> None:
    """Begin a run with the user's message."""
    state, grant = draft.state, event.grant
    run = _begin(draft, event, event.criteria)
    if grant is not None:
        run.grant, run.limits = grant, grant.tighten(run.limits)
    has_nothing_to_see = event.wakes and not (state.notes or signals.are_waiting(draft))
    if has_nothing_to_see or rounds.most_rounds(draft) == 0:
        run.ending = Ending(Termination.COMPLETED)
        return
    run.task_position = draft.transcript.count
    draft.add_message(Message("user", event.text, images=event.images))
    if state.config.recall and not event.wakes:
        memory.recall_for(draft, event.text)


def load_workflow(draft: Draft, event: LoadWorkflow) -> None:
    """Begin a run that follows a graph."""
    start(draft, event)
    if draft.run.ending is None:
        workflows.load(draft, event)


def resume(draft: Draft, event: Resume) -> None:
    """Begin a run whose task is the last thing that the user said."""
    said = [entry.position for entry in draft.transcript.entries() if entry.message.role == "user"]
    _begin(draft, event, ()).task_position = said[-1] if said else None


def _begin(draft: Draft, event: Resume | StartRun, own_criteria: tuple[str, ...]) -> RunState:
    state = draft.state
    draft.begin_run(RunState(id=event.run_id, limits=event.limits, started_ms=state.now_ms))
    criteria.adopt(draft, state.config.loop.criteria + own_criteria)
    return draft.run


def complete(draft: Draft, event: CompleteRun) -> None:
    """End the run at the host's word."""
    termination = Termination.ERROR if event.failure else Termination.COMPLETED
    draft.run.ending = Ending(termination, event.failure)


def cancel(draft: Draft, event: CancelOperation) -> None:
    """Keep whatever the host's work had come to, then end the run, whatever that would lead to."""
    run = draft.state.run or _begin(draft, Resume(), ())
    ending = run.ending = Ending(Termination.USER_ABORT, cancel_reason=event.reason)
    answers.apply_outcomes(draft, event.outcomes)
    run.ending = ending


def advance(draft: Draft) -> None:
    """Take the run as far as it can go without the host."""
    state, run = draft.state, draft.state.run
    if run is None:
        return
    if run.workflow is not None and run.ending is None:
        workflows.advance(draft, run.workflow)
    while run.ending is None and not state.awaits_host:
        if run.after_turn is not None:
            run.ending = run.after_turn
        elif run.calls:
            turns.close(draft)
        elif state.held:
            settings.release_held(draft)
        elif state.chores:
            chores.ask_next(draft)
        elif state.speaker != state.config.speaker:
            handoffs.ask_for_settings(draft)
        elif run.milestones.due:
            milestones.ask_for_verdict(draft)
        else:
            prompts.call_model(draft)
    if run.ending is not None:
        _finish(draft, run.ending)


def _finish(draft: Draft, ending: Ending) -> None:
    state, run = draft.state, draft.run
    abandoning.abandon_pending(draft)
    nodes: tuple[NodeResult, ...] = ()
    if run.workflow is not None:
        ending, nodes = workflows.finish(draft, run.workflow, ending)
    if run.calls:
        turns.close_last(draft)
    settings.release_held(draft)
    _leave_for_the_next_run(draft, ending.termination)
    result = RunResult(
        termination=ending.termination,
        text=run.text,
        incomplete=run.incomplete,
        usage=run.usage,
        turns=run.turns,
        waited_ms=run.waited_ms,
        failure=ending.failure,
        cancel_reason=ending.cancel_reason,
        pace=_last_pace(draft, ending.termination),
        speaker=state.speaker,
        nodes=nodes,
        submissions=run.submissions,
    )
    if run.grant is not None:
        _report_usage(draft, run.grant.reservation_id)
    draft.end_run()
    state.last_termination = ending.termination
    draft.observe(RunFinished(result=result))
    draft.effects.append(Done(id=draft.next_effect_id(), result=result))


def _leave_for_the_next_run(draft: Draft, termination: Termination) -> None:
    """Signals and directives stay. So does the plan, if the run was cut short."""
    state = draft.state
    signals.report_pending(draft)
    if state.notes:
        state.notes = tuple(note for note in state.notes if note.lasting)
    has_worked = draft.run.task_position is not None or draft.run.usage.model_calls
    if state.task is not None and has_worked:
        is_done = termination is Termination.COMPLETED
        state.task = updated(state.task, _CLEARED_WHEN_DONE if is_done else _CLEARED_WITH_A_RUN)


def _last_pace(draft: Draft, termination: Termination) -> Pace | None:
    if draft.state.config.loop.rounds is None:
        return None
    pace = draft.run.round.pace
    return pace if pace and pace.next == "stop" else Pace(next="stop", reason=str(termination))


def _report_usage(draft: Draft, reservation_id: str) -> None:
    run = draft.run
    has_rounds = draft.state.config.loop.rounds is not None and run.task_position is not None
    report = BudgetUsageReported(
        reservation_id=reservation_id,
        tokens=run.usage.tokens,
        sub_agents=run.usage.sub_agents,
        rounds=run.round.number if has_rounds else 0,
    )
    draft.observe(report)
