"""What a store holds of a shared budget. Money is in billionths, so that sums are exact."""

from attrs import frozen

NANOS_PER_UNIT = 10**9
MOST = 10**18
"""No figure of a budget goes higher, whatever a provider claims to have used."""


@frozen(cache_hash=True)
class BudgetKey:
    """Names a budget. Each tenant has names of its own; None is the operator."""

    tenant: str | None
    name: str

    def __str__(self) -> str:
        return self.name if self.tenant is None else f"{self.tenant}/{self.name}"


@frozen(kw_only=True)
class Spending:
    """Money and tokens."""

    nanos: int = 0
    tokens: int = 0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(nanos=self.nanos + other.nanos, tokens=self.tokens + other.tokens)

    def __sub__(self, other: "Spending") -> "Spending":
        return Spending(nanos=self.nanos - other.nanos, tokens=self.tokens - other.tokens)


@frozen
class Charge:
    """What some model calls have taken from a budget."""

    budget: BudgetKey
    spending: Spending


@frozen(kw_only=True)
class StoredBudget:
    """Its limits, of which None is no limit, and all that has ever been `spent`."""

    nanos: int | None = None
    tokens: int | None = None
    spent: Spending = Spending()

    @property
    def is_empty(self) -> bool:
        """Whether either limit has been reached."""
        return (self.nanos is not None and self.spent.nanos >= self.nanos) or (
            self.tokens is not None and self.spent.tokens >= self.tokens
        )
