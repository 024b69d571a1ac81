"""A budget as its owner sees it."""

from attrs import frozen

from greenroom.effects._stores.budgets import MOST, NANOS_PER_UNIT, StoredBudget


@frozen(kw_only=True)
class BudgetStatus:
    """A budget at one moment. `cost` and `tokens` are its limits, of which None is no limit.

    While it is `empty`, `waiting` has the ids of the oldest 1,000 unfinished runs that draw on it,
    in any process. Each stops at its next model call.
    """

    name: str
    cost: float | None
    tokens: int | None
    spent_cost: float
    spent_tokens: int
    empty: bool
    waiting: tuple[str, ...]


def status_of(name: str, budget: StoredBudget, waiting: tuple[str, ...]) -> BudgetStatus:
    """The status of a stored budget."""
    return BudgetStatus(
        name=name,
        cost=None if budget.nanos is None else budget.nanos / NANOS_PER_UNIT,
        tokens=budget.tokens,
        spent_cost=budget.spent.nanos / NANOS_PER_UNIT,
        spent_tokens=budget.spent.tokens,
        empty=budget.is_empty,
        waiting=waiting,
    )


def nanos_of(cost: float) -> int:
    """Money as it is stored."""
    return round(min(cost * NANOS_PER_UNIT, MOST))


def check_amounts(cost: float | None, tokens: int | None) -> None:
    """Raise ValueError unless a budget can be set to these, or raised by them."""
    most_cost = MOST // NANOS_PER_UNIT
    if cost is None and tokens is None:
        raise ValueError("Give cost=, tokens= or both.")
    if cost is not None and (
        isinstance(cost, bool) or not isinstance(cost, int | float) or not 0 <= cost <= most_cost
    ):
        raise ValueError(f"cost={cost!r}: give an int or a float from 0 to {most_cost:,}.")
    if tokens is not None and (type(tokens) is not int or not 0 <= tokens <= MOST):
        raise ValueError(f"tokens={tokens!r}: give a whole number from 0 to {MOST:,}.")
