"""The memory store's shared budgets."""

from greenroom.effects._stores.budgets import BudgetKey, StoredBudget


class MemoryPurses:
    """See `Purses`."""

    def __init__(self) -> None:
        self._budgets: dict[BudgetKey, StoredBudget] = {}
        self._tokens: set[str] = set()

    def get(self, key: BudgetKey) -> StoredBudget | None:
        return self._budgets.get(key)

    def put(self, key: BudgetKey, budget: StoredBudget) -> None:
        self._budgets[key] = budget

    def add_token(self, token: str) -> bool:
        is_new = token not in self._tokens
        self._tokens.add(token)
        return is_new
