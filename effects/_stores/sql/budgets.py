"""Shared budgets."""

from greenroom.effects._stores.budgets import BudgetKey, Spending, StoredBudget
from greenroom.effects._stores.sql.database import Database, Row
from greenroom.effects._stores.sql.pending import Pending

_FIND = "SELECT nanos, tokens, spent_nanos, spent_tokens FROM budgets WHERE tenant = ? AND name = ?"
_SAVE = """INSERT INTO budgets VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, name) DO UPDATE SET
    nanos = excluded.nanos, tokens = excluded.tokens,
    spent_nanos = excluded.spent_nanos, spent_tokens = excluded.spent_tokens"""


def find(db: Database, key: BudgetKey) -> StoredBudget | None:
    """A budget, if it exists."""
    return _budget(db.query(_FIND, _place(key)))


def runs_on(db: Database, key: BudgetKey, *, limit: int) -> list[str]:
    """The ids of the oldest unfinished runs that draw on a budget."""
    found = db.query(
        """SELECT id FROM runs WHERE tenant = ? AND budget = ? AND result IS NULL
        ORDER BY number LIMIT ?""",
        [*_place(key), limit],
    )
    return [id for (id,) in found]


class SqlPurses:
    """See `Purses`. A budget is read once in a batch, however many of its writes charge it."""

    def __init__(self, pending: Pending) -> None:
        self._pending = pending
        self._budgets: dict[BudgetKey, StoredBudget | None] = {}

    def get(self, key: BudgetKey) -> StoredBudget | None:
        if key not in self._budgets:
            self._budgets[key] = _budget(self._pending.query(_FIND, *_place(key)))
        return self._budgets[key]

    def put(self, key: BudgetKey, budget: StoredBudget) -> None:
        self._budgets[key] = budget

    def add_token(self, token: str) -> bool:
        if self._pending.query("SELECT 1 FROM fundings WHERE token = ?", token):
            return False
        self._pending.insert("INSERT INTO fundings VALUES (?)", token)
        return True

    def save(self) -> None:
        """Write the budgets that the batch has touched."""
        for key, budget in self._budgets.items():
            if budget is not None:
                figures = (budget.nanos, budget.tokens, budget.spent.nanos, budget.spent.tokens)
                self._pending.change(_SAVE, *_place(key), *figures)


def _place(key: BudgetKey) -> tuple[str, str]:
    return key.tenant or "", key.name


def _budget(found: list[Row]) -> StoredBudget | None:
    for nanos, tokens, spent_nanos, spent_tokens in found:
        spent = Spending(nanos=spent_nanos, tokens=spent_tokens)
        return StoredBudget(nanos=nanos, tokens=tokens, spent=spent)
    return None
