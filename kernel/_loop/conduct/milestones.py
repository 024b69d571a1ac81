"""Milestones: phases that the host judges, each of which may unlock tools."""

from attrs import evolve

from greenroom.kernel._conduct.protocol import (
    EvaluateMilestone,
    LoadMilestoneContract,
    MilestoneAdvanced,
    MilestoneBlocked,
    MilestoneResult,
)
from greenroom.kernel._conduct.settings import Phase
from greenroom.kernel._conduct.state import MilestoneState
from greenroom.kernel._context import state_turn
from greenroom.kernel._loop.conduct import concluding, rollback
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.criteria import open_phase
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._protocol.events import Interrupted
from greenroom.kernel._values.budgets import ONE_MODEL_CALL
from greenroom.kernel._values.endings import Termination
from greenroom.kernel._values.text import abridged

_LONGEST_REASON = 4000


def load(draft: Draft, event: LoadMilestoneContract) -> None:
    """Replace the phases, and start again at the first."""
    state = draft.state
    state.config = evolve(state.config, loop=evolve(state.config.loop, milestones=event.phases))
    if state.run is not None:
        state.run.milestones = MilestoneState(since=draft.transcript.count + len(state.run.calls))


def ask_for_verdict(draft: Draft) -> None:
    """Have the open phase judged."""
    run = draft.run
    run.milestones = evolve(run.milestones, due=False)
    if (phase := open_phase(draft)) is None:  # New settings have fewer phases.
        concluding.conclude(draft)
        return
    attempt = run.milestones.failures + 1
    draft.ask(
        EvaluateMilestone(id=draft.next_effect_id(), phase=phase, answer=run.text, attempt=attempt)
    )


def on_verdict(draft: Draft, effect: EvaluateMilestone, answer: MilestoneResult) -> None:
    """Move on, or send the model back to work."""
    run, phase = draft.run, effect.phase
    run.usage += answer.usage
    if answer.failure is not None:
        run.milestones = evolve(run.milestones, due=draft.may_retry(effect.id, answer.failure))
        return
    run.host_failures = 0
    if phase != open_phase(draft):
        return
    if answer.passed:
        draft.observe(MilestoneAdvanced(name=phase.name, unlocked=phase.unlocks))
        unlocked = f" You may now use: {', '.join(phase.unlocks)}." if phase.unlocks else ""
        _move_on(draft, (phase.name,), f"The milestone {phase.name} has passed.{unlocked}")
    else:
        _block(draft, phase, abridged(answer.reason, _LONGEST_REASON))


def on_interruption(draft: Draft, effect: EvaluateMilestone, answer: Interrupted) -> None:
    """There is no verdict. A judge that is a model says what it had used."""
    if answer.started:
        draft.run.usage += answer.usage or ONE_MODEL_CALL


def _block(draft: Draft, phase: Phase, reason: str) -> None:
    run, failures = draft.run, draft.run.milestones.failures + 1
    run.milestones = evolve(run.milestones, failures=failures)
    run.turns += 1  # So that the limit on turns bounds attempts too.
    draft.observe(MilestoneBlocked(name=phase.name, reason=reason, attempt=failures))
    if phase.attempts is None or failures < phase.attempts:
        room = state_turn.section_size(pressure.budget(draft.state))
        complaint = abridged(f"The milestone {phase.name} has not passed. {reason}".rstrip(), room)
        run.milestones = evolve(run.milestones, complaint=complaint)
        draft.note(complaint)
    elif phase.when_spent == "continue":
        _move_on(draft, (), f"The milestone {phase.name} did not pass, and is left as it is.")
    else:
        if phase.when_spent == "rollback":
            since = run.milestones.since or run.task_position or 0
            rollback.to(draft, since, f"The milestone {phase.name} did not pass.")
        run.ending = Ending(Termination.MILESTONE_EXCEEDED)


def _move_on(draft: Draft, passed: tuple[str, ...], news: str) -> None:
    old = draft.run.milestones
    draft.run.milestones = MilestoneState(
        index=old.index + 1, since=draft.transcript.count, passed=old.passed + passed
    )
    if open_phase(draft) is None:
        concluding.conclude(draft)
    else:
        draft.note(news)
