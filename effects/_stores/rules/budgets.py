"""What changes a shared budget."""

from typing import Protocol

from attrs import evolve

from greenroom.effects._stores.budgets import MOST, BudgetKey, Charge, Spending, StoredBudget
from greenroom.effects._stores.writes import Fund


class Purses(Protocol):
    """What these rules need of a store."""

    def get(self, key: BudgetKey) -> StoredBudget | None:
        """A budget, if it exists."""

    def put(self, key: BudgetKey, budget: StoredBudget) -> None:
        """Add or replace a budget."""

    def add_token(self, token: str) -> bool:
        """Keep the token of a `Fund`, and say whether it is new."""


def fund(purses: Purses, write: Fund) -> None:
    """Set or raise the limits, once."""
    if purses.add_token(write.token):
        budget = purses.get(write.budget) or StoredBudget()
        nanos, tokens = write.nanos, write.tokens
        if write.adds:
            nanos, tokens = _raised(budget.nanos, nanos), _raised(budget.tokens, tokens)
        purses.put(write.budget, evolve(budget, nanos=nanos, tokens=tokens))


def charge(purses: Purses, charge: Charge) -> None:
    """Add to what is spent, even past a limit: the provider has been paid."""
    if budget := purses.get(charge.budget):
        total = budget.spent + charge.spending
        spent = Spending(nanos=min(total.nanos, MOST), tokens=min(total.tokens, MOST))
        purses.put(charge.budget, evolve(budget, spent=spent))


def _raised(limit: int | None, by: int | None) -> int | None:
    return None if limit is None else min(limit + (by or 0), MOST)
