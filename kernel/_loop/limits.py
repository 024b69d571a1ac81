"""Limits. The first one that is reached earns a closing call, and names the ending."""

from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._protocol.observations import BudgetExceeded
from greenroom.kernel._values.budgets import Budget, budget_against_model_call, without_closing_call
from greenroom.kernel._values.endings import Termination

TERMINATIONS = {
    Budget.TURNS: Termination.MAX_TURNS,
    Budget.TOKENS: Termination.TOKEN_BUDGET,
    Budget.COST: Termination.COST_BUDGET,
    Budget.SECONDS: Termination.TIMEOUT,
    Budget.MODEL_CALLS: Termination.CALL_BUDGET,
    Budget.TOOL_CALLS: Termination.CALL_BUDGET,
    Budget.SUB_AGENTS: Termination.CALL_BUDGET,
    Budget.ROUNDS: Termination.MAX_TURNS,
}


def check_limits(draft: Draft) -> None:
    """Before a model call, note the first limit that has been reached."""
    run, limits = draft.run, draft.run.limits
    # A round that has set its pace needs no more turns, and the next has its own.
    turns = run.turns - run.round.turns_before
    if limits.turns is not None and turns >= limits.turns and run.round.pace is None:
        note_spent(draft, Budget.TURNS)
    elif shared := budget_against_model_call(limits, run.usage, closing=False):
        note_spent(draft, shared)
    elif _is_out_of_time(draft):
        note_spent(draft, Budget.SECONDS)


def spent_by_workflow(draft: Draft) -> Budget | None:
    """The limit that leaves no room for another agent, if one does."""
    run = draft.run
    shared = budget_against_model_call(without_closing_call(run.limits), run.usage, closing=False)
    if run.limits.concurrent_sub_agents == 0:
        return Budget.SUB_AGENTS
    return shared or (Budget.SECONDS if _is_out_of_time(draft) else None)


def _is_out_of_time(draft: Draft) -> bool:
    run = draft.run
    worked_ms = draft.state.now_ms - run.started_ms - run.waited_ms
    return run.limits.seconds is not None and worked_ms >= run.limits.seconds * 1000


def note_spent(draft: Draft, budget: Budget) -> None:
    """Make the next model call the closing one."""
    if draft.run.spent is None:
        draft.run.spent = budget
        draft.observe(BudgetExceeded(budget=budget))


def end_as_spent(draft: Draft) -> None:
    """End the run with the limit that it reached."""
    assert draft.run.spent is not None
    draft.run.ending = Ending(TERMINATIONS[draft.run.spent])
