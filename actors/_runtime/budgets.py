"""The handle of a shared budget."""

from typing import Final

from greenroom.actors._budgets.status import BudgetStatus, check_amounts, nanos_of, status_of
from greenroom.actors._budgets.treasury import no_such_budget
from greenroom.actors._inputs import optional_label
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.effects._stores.budgets import BudgetKey, Spending, StoredBudget
from greenroom.effects._stores.writes import Fund

_WAITING_RUNS_LISTED = 1000


class SharedBudget:
    """Money and tokens for the model calls of all runs that are given it as `budget=`.

    It is stored, so any process can draw on it or raise it. When it is empty those calls wait.
    """

    def __init__(self, link: Link, key: BudgetKey) -> None:
        self.name: Final = key.name
        self._link = link
        self._key = key

    async def set(self, *, cost: float | None = None, tokens: int | None = None) -> None:
        """Make the budget, or replace both of its limits. What it has spent stays spent."""
        await self._fund(cost, tokens, adds=False)

    async def raise_by(self, *, cost: float | None = None, tokens: int | None = None) -> None:
        """Add to its limits. Raises ValueError for a limit that it does not have."""
        await self._fund(cost, tokens, adds=True)

    async def status(self) -> BudgetStatus:
        """What is spent, and who waits. Raises ValueError if it has never been set."""
        return await self._link.call(_status, self._key)

    async def wait_empty(self) -> None:
        """Wait until it is empty, in order to raise it, tell somebody or give up."""
        await self._link.call(_wait_empty, self._key)

    async def _fund(self, cost: float | None, tokens: int | None, *, adds: bool) -> None:
        check_amounts(cost, tokens)
        token = self._link.core.services.host.new_id("funding")
        nanos = None if cost is None else nanos_of(cost)
        write = Fund(budget=self._key, token=token, nanos=nanos, tokens=tokens, adds=adds)
        await self._link.call(_fund, write)

    def __repr__(self) -> str:
        return f"<SharedBudget {self._key}>"


def budget_name(budget: SharedBudget | str | None, tenant: str | None) -> str | None:
    """The name that a run of `tenant` stores for its `budget=`."""
    if not isinstance(budget, SharedBudget | str | None):
        raise TypeError(f"budget={budget!r}: give runtime.budget(name), or just the name.")
    if not isinstance(budget, SharedBudget):
        return optional_label("budget", budget)
    if budget._key.tenant != tenant:
        raise ValueError(
            f"A run draws only on a budget of its own tenant, which {str(budget._key)!r} is not. "
            "Take both the session and the budget from one for_tenant()."
        )
    return budget.name


async def wait_for_funds(core: Core, key: BudgetKey) -> None:
    """Wait until a budget is not empty. Raises ValueError if it has never been set."""
    await _existing(core, key)
    await core.services.treasury.account(key).wait_for_funds()


async def _existing(core: Core, key: BudgetKey) -> StoredBudget:
    if (budget := await core.services.store.budget(key)) is None:
        raise no_such_budget(key)
    return budget


async def _fund(core: Core, write: Fund) -> None:
    if write.adds:
        budget = await _existing(core, write.budget)
        limits = (("cost", budget.nanos, write.nanos), ("tokens", budget.tokens, write.tokens))
        for name, limit, added in limits:
            if limit is None and added is not None:
                raise ValueError(f"Budget {str(write.budget)!r} has no limit on {name} to raise.")
    account = core.services.treasury.account(write.budget)
    await core.services.journal.submit(write, then=lambda _: account.note_stored(Spending())).wait()


async def _status(core: Core, key: BudgetKey) -> BudgetStatus:
    budget, store = await _existing(core, key), core.services.store
    waiting = await store.runs_on_budget(key, limit=_WAITING_RUNS_LISTED) if budget.is_empty else ()
    return status_of(key.name, budget, tuple(waiting))


async def _wait_empty(core: Core, key: BudgetKey) -> None:
    await _existing(core, key)
    await core.services.treasury.account(key).wait_empty()
