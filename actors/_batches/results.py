"""What a batch reports."""

from typing import Generic, TypeVar

from attrs import evolve, frozen

from greenroom.actors._agents.definition import Output
from greenroom.actors._runs.outcome import Outcome
from greenroom.kernel import Termination, Usage

Item = TypeVar("Item", covariant=True)


@frozen(kw_only=True)
class ItemResult(Generic[Item, Output]):
    """How the `item` at `index` ended. If it was `skipped`, its outcome is from an earlier pass."""

    item: Item
    index: int
    session_id: str
    outcome: Outcome[Output]
    skipped: bool

    @property
    def completed(self) -> bool:
        """Whether `outcome.output` can be read."""
        return self.outcome.termination is Termination.COMPLETED


@frozen(kw_only=True)
class Progress:
    """Counts the results that a batch has given. `str()` puts them in one line.

    The `skipped` are among the `completed` and the `failed`, and their `usage` is left out.
    `total` is None if the items have no length.
    """

    total: int | None = None
    completed: int = 0
    failed: int = 0
    skipped: int = 0
    usage: Usage = Usage()

    @property
    def done(self) -> int:
        """The completed and the failed together."""
        return self.completed + self.failed

    def _with(self, result: ItemResult[object, object]) -> "Progress":
        return evolve(
            self,
            completed=self.completed + result.completed,
            failed=self.failed + (not result.completed),
            skipped=self.skipped + result.skipped,
            usage=self.usage if result.skipped else self.usage + result.outcome.usage,
        )

    def __str__(self) -> str:
        done = f"{self.done:,}" if self.total is None else f"{self.done:,} of {self.total:,}"
        cost = "" if self.usage.cost is None else f", cost {self.usage.cost:,.4f}"
        counts = f"{self.failed:,} failed, {self.skipped:,} skipped"
        return f"{done} done ({counts}), {self.usage.tokens:,} tokens{cost}"
