"""What the host lets one call do."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias

from attrs import field, frozen

from greenroom._http.identity import Identity
from greenroom.effects._admission.budgets import CostBudget
from greenroom.effects._admission.options import InvokeOptions, check_options
from greenroom.effects._ledger.ledger import Ledger
from greenroom.effects._tools.contract import Tool


def _listed(capabilities: Iterable[str] | None) -> tuple[str, ...] | None:
    if capabilities is None:
        return None
    check_options({"capabilities": capabilities})
    return tuple(capabilities)


@frozen(kw_only=True)
class Grant:
    """What the host lets a call do. Nothing in a request can add to it.

    Attributes:
        capabilities: What the caller holds. By default, that of every tool in the toolbox.
        approved: A person's decision on these arguments, or None if nobody was asked.
        level: That person's level.
        budget: Without one, costs are not checked.
        namespace: Keeps idempotency keys apart within a tenant. Its agents use the default.
        ledger: Gets the call's entries.
    """

    capabilities: tuple[str, ...] | None = field(default=None, converter=_listed)
    approved: bool | None = None
    level: int = 0
    budget: CostBudget | None = None
    namespace: str = "tool"
    ledger: Ledger | None = None

    def __attrs_post_init__(self) -> None:
        check_options(self._options(()))

    def _options(self, on_offer: Iterable[str]) -> InvokeOptions:
        return InvokeOptions(
            capabilities=on_offer if self.capabilities is None else self.capabilities,
            approved=self.approved,
            level=self.level,
            budget=self.budget,
            namespace=self.namespace,
            ledger=self.ledger,
        )


Granter: TypeAlias = Callable[[Identity, Tool, dict[str, Any]], Awaitable[Grant] | Grant]
