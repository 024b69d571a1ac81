"""What stands between a model's answer and the end of its run."""

from attrs import evolve

from greenroom.kernel._loop import criteria, rounds, signals
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._values.endings import Termination


def conclude(draft: Draft) -> None:
    """The model has answered. It is asked again unless something here says otherwise."""
    state, run, loop = draft.state, draft.run, draft.state.config.loop
    if run.milestones.index < len(loop.milestones):
        run.milestones = evolve(run.milestones, due=True)
    elif criteria.gate_fires(draft) or state.notes or signals.are_waiting(draft):
        return
    elif loop.rounds is not None:
        rounds.end_round(draft, loop.rounds)
    else:
        run.ending = Ending(Termination.COMPLETED)
