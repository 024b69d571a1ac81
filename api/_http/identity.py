"""Who is behind a request. `greenroom.serving` imports this, so it must need no extra."""

from typing import Self

from attrs import field, frozen

from greenroom.actors._inputs import optional_label
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._options import checked_count, checked_switch

_HIGHEST_LEVEL = 2**31 - 1


@frozen(kw_only=True)
class Identity:
    """What `authenticate(request)` returns for a caller whom it knows.

    Attributes:
        tenant: Whose sessions, runs and approvals the caller sees.
        name: Who it is. It is stored as the `by` of their decisions.
        may_approve: Whether they may approve and deny calls.
        level: The highest `approval_level` that they may approve.
    """

    tenant: str | None
    name: str | None = None
    may_approve: bool = False
    level: int = 0
    _is_operator: bool = field(default=False, alias="_is_operator", repr=False)

    @classmethod
    def operator(
        cls, *, name: str | None = None, may_approve: bool = True, level: int = _HIGHEST_LEVEL
    ) -> Self:
        """Someone who sees the runs and approvals of every tenant, as the plain runtime does."""
        return cls(tenant=None, name=name, may_approve=may_approve, level=level, _is_operator=True)

    def __attrs_post_init__(self) -> None:
        # A lookup that found nothing must not make an operator of a stranger.
        if optional_label("tenant", self.tenant) is None and not self._is_operator:
            raise TypeError(
                "tenant=None would see every tenant. Give the tenant's name, "
                "return None to refuse the caller, or use Identity.operator()."
            )
        optional_label("name", self.name)
        checked_switch("may_approve", self.may_approve)
        checked_count("level", self.level, least=0, most=_HIGHEST_LEVEL)


def view_of(runtime: Runtime, identity: Identity) -> Runtime:
    """As much of `runtime` as this caller may see."""
    return runtime if identity.tenant is None else runtime.for_tenant(identity.tenant)
