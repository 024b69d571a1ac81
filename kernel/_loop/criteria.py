"""The criteria gate: once in a run, a model that means to finish is asked to check its work."""

from greenroom.kernel._conduct.protocol import CriteriaGateFired
from greenroom.kernel._loop.draft import Draft

_CHECK = (
    "Before you finish, check your work against each 'Done when'. Mend what falls short, "
    "then give your whole answer again."
)


def gate_fires(draft: Draft) -> bool:
    """Ask for the check, if there are criteria and it has not been asked for yet."""
    state = draft.state
    criteria = state.task.criteria if state.task else None
    if not criteria or draft.run.gate_fired or not state.config.loop.criteria_gate:
        return False
    draft.run.gate_fired = True
    draft.observe(CriteriaGateFired(criteria=criteria))
    draft.note(_CHECK)
    return True
