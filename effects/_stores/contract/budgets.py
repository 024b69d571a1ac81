"""Shared budgets."""

from greenroom.effects._stores.budgets import MOST, BudgetKey, Charge, Spending, StoredBudget
from greenroom.effects._stores.contract.author import Author
from greenroom.effects._stores.contract.expecting import expect, land, refuse
from greenroom.effects._stores.errors import LeaseLost
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Erase, Fund

_TEAM = BudgetKey(None, "team")


async def check_a_funding_counts_once(store: Store) -> None:
    first = Fund(budget=_TEAM, token="a", nanos=5)
    raised = Fund(budget=_TEAM, token="b", nanos=2, tokens=9, adds=True)
    await land(store, first, raised, first, raised)
    await land(store, first, raised)
    expect(await store.budget(_TEAM), StoredBudget(nanos=7))
    expect(await store.budget(BudgetKey("acme", "team")), None)
    await land(store, Fund(budget=_TEAM, token="c", nanos=MOST, adds=True))
    expect(await store.budget(_TEAM), StoredBudget(nanos=MOST))


async def check_a_charge_lands_with_its_append_and_stays(store: Store) -> None:
    author, charge = Author(), Charge(_TEAM, Spending(nanos=3, tokens=4))
    await land(store, Fund(budget=_TEAM, token="a", nanos=5), author.acquire(), author.start("run"))
    first = author.append(charge=charge)
    author.reply("", "refund")
    second = author.append(charge=charge)
    await land(store, first, second, first)
    await land(store, second, Erase(author.lease), Fund(budget=_TEAM, token="b", tokens=1))
    author.finish_call()
    await refuse(store, LeaseLost, author.append(charge=charge))
    expect(await store.budget(_TEAM), StoredBudget(tokens=1, spent=Spending(nanos=6, tokens=8)))


async def check_a_budget_lists_its_unfinished_runs(store: Store) -> None:
    author, other = Author(), Author(tenant="acme")
    await land(store, author.acquire(), other.acquire(), other.submit("acme's", budget="team"))
    await land(store, *(author.submit(id, budget="team") for id in "zyxw"), author.submit("free"))
    await land(store, author.withdraw("y"))
    expect(await store.runs_on_budget(_TEAM, limit=2), ["z", "x"])
    expect(await store.runs_on_budget(BudgetKey("acme", "team"), limit=9), ["acme's"])
