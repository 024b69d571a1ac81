"""What stands between a model's answer and the end of its run."""

from attrs import evolve

from greenroom.kernel._loop import criteria, rounds, signals
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._values.endings import Termination

# An answer is no turn, so without this a steady trickle of signals would never let a run end.
_MOST_REOPENINGS = 8


def conclude(draft: Draft) -> None:
    """The model has answered. It is asked again unless something here says otherwise."""
    run, paced = draft.run, draft.state.config.loop.rounds
    means_to_finish = paced is None or paced.default == "stop"
    if criteria.open_phase(draft) is not None:
        run.milestones = evolve(run.milestones, due=True)
    elif (means_to_finish and criteria.gate_fires(draft)) or _reopens(draft):
        return
    elif paced is not None:
        rounds.end_round(draft, paced)
    else:
        run.ending = Ending(Termination.COMPLETED)


def _reopens(draft: Draft) -> bool:
    run = draft.run
    has_news = draft.state.notes or signals.are_waiting(draft)
    if not has_news or run.round.reopened >= _MOST_REOPENINGS:
        return False
    run.round = evolve(run.round, reopened=run.round.reopened + 1)
    signals.turn_into_notes(draft)  # Or they might expire first, and leave nothing to reply to.
    return True
