"""Many agents together: batches, messages between sessions, and the budgets that they share."""

from greenroom.actors._batches.batch import Batch
from greenroom.actors._batches.results import ItemResult, Progress

__all__ = [
    "Batch",
    "ItemResult",
    "Progress",
]
