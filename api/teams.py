"""Many agents together: batches, messages between sessions, and the budgets that they share."""

from greenroom.actors._batches.batch import Batch
from greenroom.actors._batches.results import ItemResult, Progress
from greenroom.actors._budgets.status import BudgetStatus
from greenroom.actors._messages.errors import Deadlock, MessageRefused
from greenroom.actors._messages.tools import message_tools
from greenroom.actors._runtime.budgets import SharedBudget

__all__ = [
    "Batch",
    "BudgetStatus",
    "Deadlock",
    "ItemResult",
    "MessageRefused",
    "Progress",
    "SharedBudget",
    "message_tools",
]
