"""G6, for the budgets that runs share. Only their tokens are judged."""

from greenroom.effects._models.model import ModelRequest
from greenroom.effects._stores.budgets import BudgetKey
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import RunFacts


class SharedBudgets(Check):
    """A reply that a crash may have lost counts as far as it was charged."""

    name = "G6"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        if (name := run.budget) is None or request.effect_id in run.asked:
            return
        budget = self.facts.budgets.get(BudgetKey(run.request.session.tenant, name))
        if budget is None or budget.most_tokens is None:
            return
        spent = sum(each.charged if each.crashes else each.tokens for each in budget.spenders)
        if spent >= budget.most_tokens:
            raise Broken(f"{run} made a model call though the budget {name!r} was empty.")

    def ending_stored(self, run: RunFacts) -> None:
        if run.budget is None:
            return
        if run.charged > run.tokens or (run.charged < run.tokens and not run.crashes):
            raise Broken(f"{run} used {run.tokens} tokens, and was charged {run.charged}.")
