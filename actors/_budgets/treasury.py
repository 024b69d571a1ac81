"""Lets model calls draw on shared budgets, and carries their charges to the journal."""

from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from greenroom.actors._budgets.account import Account
from greenroom.actors._budgets.status import nanos_of
from greenroom.actors._runs.events import BudgetEmpty
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model
from greenroom.effects._stores.budgets import BudgetKey, Charge, Spending
from greenroom.effects._stores.errors import StoreUnavailable
from greenroom.effects._stores.store import Store
from greenroom.kernel import FailureKind, Usage


class Tab:
    """What one run has spent from its budget since its last append."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._unstored: Spending | None = None
        self._wait: BudgetEmpty | None = None
        self._watchers_told: WeakSet[object] = WeakSet()

    async def has_funds_for(self, model: Model) -> bool:
        """Whether a call may begin now. Raises `ModelError` if its cost could not be counted."""
        try:
            budget = await self._account.read()
        except StoreUnavailable:
            return False
        if budget is not None and budget.nanos is not None and model.prices is None:
            message = no_prices(self._account.key, model.name)
            raise ModelError(message, kind=FailureKind.BAD_REQUEST)
        return budget is not None and not budget.is_empty

    async def wait_for_funds(self, run: LiveRun) -> None:
        """Wait, in a way that the run's watchers see."""
        name = self._account.key.name
        self._wait = BudgetEmpty(id=run.feed.latest, run_id=run.request.id, budget=name)
        self._watchers_told.clear()
        run.feed.wake()
        try:
            await self._account.wait_for_funds()
        finally:
            self._wait = None

    def news_for(self, watcher: object) -> BudgetEmpty | None:
        """The present wait, however late the watcher has come, until `note_told`."""
        return None if watcher in self._watchers_told else self._wait

    def note_told(self, watcher: object, news: BudgetEmpty) -> None:
        """The watcher has been given this."""
        if news is self._wait:
            self._watchers_told.add(watcher)

    def charge(self, usage: Usage) -> None:
        """Count a reply."""
        spending = Spending(nanos=nanos_of(usage.cost or 0.0), tokens=usage.tokens)
        self._unstored = spending + (self._unstored or Spending())
        self._account.charge(spending)

    def take_charge(self) -> Charge | None:
        """What the next append must store. Its account must be told of the verdict."""
        spending, self._unstored = self._unstored, None
        return None if spending is None else Charge(self._account.key, spending)


class Treasury:
    """Keeps an account only while something uses it, and nothing for a run without a budget."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._accounts: WeakValueDictionary[BudgetKey, Account] = WeakValueDictionary()
        self._tabs: WeakKeyDictionary[LiveRun, Tab] = WeakKeyDictionary()

    def account(self, key: BudgetKey) -> Account:
        """The one account of a budget."""
        if (account := self._accounts.get(key)) is None:
            account = self._accounts[key] = Account(key, self._store)
        return account

    def close(self) -> None:
        """Send away whoever still waits on a budget."""
        for account in list(self._accounts.values()):
            account.close()

    def tab_of(self, run: LiveRun) -> Tab | None:
        """The run's tab, if the root of its tree has a budget."""
        root = run.root
        if (name := root.request.budget) is None:
            return None
        if run not in self._tabs:
            self._tabs[run] = Tab(self.account(BudgetKey(root.request.session.tenant, name)))
        return self._tabs[run]

    async def check(self, key: BudgetKey, unpriced: str | None) -> None:
        """Raise ValueError unless the budget exists and can bind a tree with this model."""
        if (budget := await self._store.budget(key)) is None:
            raise no_such_budget(key)
        if budget.nanos is not None and unpriced is not None:
            raise ValueError(no_prices(key, unpriced))


def no_such_budget(key: BudgetKey) -> ValueError:
    """The error for a name that has never been set."""
    return ValueError(
        f"There is no budget {str(key)!r}. Make it with "
        f"`await runtime.budget({key.name!r}).set(cost=...)`; each tenant has its own."
    )


def no_prices(key: BudgetKey, model: str) -> str:
    """Why a budget of money cannot bind a model."""
    return (
        f"Budget {str(key)!r} limits money, and the model {model} has no prices. "
        "Use a model object with prices=Prices(input=..., output=...)."
    )
