"""The value of `Agent(memory=...)`."""

from collections.abc import Awaitable, Callable
from typing import Any

from attrs import field, frozen

from greenroom.effects._memory.bank import MemoryBank
from greenroom.effects._tools.context import Context
from greenroom.kernel._memory.records import MemoryPolicy
from greenroom.kernel._values import checks

_LONGEST_NAMESPACE = 256
NAMESPACE_RULE = f"1 to {_LONGEST_NAMESPACE} printable characters, neither blank nor '*'"


def is_namespace(value: object) -> bool:
    """Whether `value` can name a namespace."""
    fits = isinstance(value, str) and len(value) <= _LONGEST_NAMESPACE and value.isprintable()
    return fits and str(value).strip() not in ("", "*")


@frozen
class Memory:
    """Gives an agent a memory that outlasts its sessions, and the tools `memory` and `remember`.

    Agents of one tenant that have the same `namespace` share their memories. For one namespace to
    each end user, give a function of the run's `Context`. `bank` keeps them, in place of the
    runtime's store. With `recall`, each run's prompt is searched for before the first model call.
    Unless it is `writable`, the model has no `remember`.
    """

    namespace: str | Callable[[Context[Any]], str | Awaitable[str]] = field(
        default="default",
        validator=checks.satisfies(
            lambda value: callable(value) or is_namespace(value),
            f"{NAMESPACE_RULE}, or a function of the Context",
        ),
    )
    bank: MemoryBank | None = field(
        default=None, kw_only=True, validator=checks.instance(MemoryBank, optional=True)
    )
    recall: bool = field(default=True, kw_only=True, validator=checks.flag)
    writable: bool = field(default=True, kw_only=True, validator=checks.flag)
    policy: MemoryPolicy = field(
        factory=MemoryPolicy, kw_only=True, validator=checks.instance(MemoryPolicy)
    )
