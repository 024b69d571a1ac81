"""The options of a call that is made without an agent."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

import trio

from greenroom.effects._admission.budgets import CostBudget
from greenroom.effects._admission.site import Call
from greenroom.effects._idempotency.stores import IdempotencyStore
from greenroom.effects._ledger.ledger import Ledger
from greenroom.effects._tools.writing import arguments_json
from greenroom.kernel._values.amounts import is_token


class InvokeOptions(TypedDict, total=False):
    """The keyword options of `invoke`."""

    capabilities: Iterable[str]
    """What the caller holds. A tool's own is `tool.capability`. A malformed one voids them all."""
    approved: bool | None
    """A person's decision on these arguments, or None if nobody was asked."""
    level: int
    """That person's level."""
    idempotency: IdempotencyStore | None
    """A `MemoryIdempotency`, or `runtime.idempotency`."""
    namespace: str
    """Keeps keys apart from those of other callers. Agents use the default, "tool"."""
    budget: CostBudget | None
    """Without one, costs are not checked."""
    ledger: Ledger | None
    """Gets the call's entries. Without one, the result has a chain of its own."""
    dry_run: bool
    """Face every check, and neither run nor spend anything."""
    deadline: float | None
    """When the call is cut short, in seconds since the epoch."""
    cancel_scope: trio.CancelScope | None
    """An unused scope. Cancelling it gives a result with the code `cancelled`."""
    deps: object
    """What the tool gets as `Context.deps`."""
    tenant: str | None
    """Whose call it is, and so whose key. The default is the tenant of `idempotency`."""
    metadata: Mapping[str, Any]
    """What the tool gets as `Context.metadata`."""
    progress: Callable[[str], None]
    """Gets each text of `Context.progress`, redacted. It must not block."""


_OPTION_TYPES: dict[str, tuple[Any, str]] = {
    "approved": (bool | None, "True, False, or None if nobody was asked"),
    "level": (int, "a whole number"),
    "idempotency": (IdempotencyStore | None, "a MemoryIdempotency, or runtime.idempotency"),
    "budget": (CostBudget | None, 'a CostBudget, as in CostBudget({"credits": 10})'),
    "ledger": (Ledger | None, "a Ledger"),
    "dry_run": (bool, "True or False"),
    "deadline": (int | float | None, "seconds since the epoch, as in time.time() + 30"),
    "cancel_scope": (trio.CancelScope | None, "an unused trio.CancelScope"),
    "tenant": (str | None, "a tenant's name"),
    "metadata": (Mapping, "a dict"),
    "progress": (Callable, "a function, such as print"),
}


def check_options(options: InvokeOptions) -> None:
    """Raises TypeError for an unknown option, or for one of the wrong type."""
    if unknown := options.keys() - InvokeOptions.__annotations__.keys():
        known = ", ".join(InvokeOptions.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The options are: {known}.")
    capabilities = options.get("capabilities", ())
    if isinstance(capabilities, str) or not isinstance(capabilities, Iterable):
        raise TypeError("capabilities is a list, as in capabilities=[tool.capability].")
    for name, (expected, advice) in _OPTION_TYPES.items():
        if name in options and not isinstance(options[name], expected):  # type: ignore[literal-required]
            raise TypeError(f"{name} takes {advice}.")


def call_of(arguments: Mapping[str, Any] | str, options: InvokeOptions) -> Call:
    """What admission is asked, from options that have been checked."""
    capabilities = tuple(options.get("capabilities", ()))
    return Call(
        arguments_json=arguments if isinstance(arguments, str) else arguments_json(arguments),
        capabilities=capabilities if all(map(is_token, capabilities)) else (),
        token=str(uuid.uuid4()),
        approved=options.get("approved"),
        level=options.get("level", 0),
        dry_run=options.get("dry_run", False),
        deadline=options.get("deadline"),
        tenant=_tenant(options),
        namespace=options.get("namespace", "tool"),
    )


def _tenant(options: InvokeOptions) -> str | None:
    tenant, keys = options.get("tenant"), options.get("idempotency")
    if keys is None or keys.tenant is None:
        return tenant
    if tenant not in (None, keys.tenant):
        raise ValueError(f"Tenant {tenant!r} cannot use the idempotency keys of {keys.tenant!r}.")
    return keys.tenant
