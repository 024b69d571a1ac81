"""What a model that means to finish must pass: its milestones, or else a check of its own."""

from greenroom.kernel._conduct.protocol import CriteriaGateFired
from greenroom.kernel._conduct.settings import Phase
from greenroom.kernel._context.task import Task, updated
from greenroom.kernel._loop.draft import Draft

_MOST_CRITERIA = 100
_CHECK = (
    "Before you finish, check your work against each 'Done when'. Mend what falls short, "
    "then give your whole answer again."
)


def adopt(draft: Draft, criteria: tuple[str, ...]) -> None:
    """Add to what the run must achieve."""
    state = draft.state
    if criteria:
        earlier = (state.task or Task()).criteria or ()
        together = tuple(dict.fromkeys(criteria + earlier))[:_MOST_CRITERIA]
        state.task = updated(state.task, Task(criteria=together))


def open_phase(draft: Draft) -> Phase | None:
    """The milestone that the run is working towards."""
    phases, index = draft.state.config.loop.milestones, draft.run.milestones.index
    return phases[index] if index < len(phases) else None


def gate_fires(draft: Draft) -> bool:
    """Ask for the check, if there are criteria and it has not been asked for yet.

    After the last milestone it would only invite changes that no verifier sees.
    """
    task, loop = draft.state.task, draft.state.config.loop
    criteria = task.criteria if task else None
    if not criteria or draft.run.gate_fired or not loop.criteria_gate or loop.milestones:
        return False
    draft.run.gate_fired = True
    draft.observe(CriteriaGateFired(criteria=criteria))
    draft.note(_CHECK)
    return True
