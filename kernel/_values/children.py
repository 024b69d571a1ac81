"""The terms on which a sub-agent works, and those on which another agent takes over."""

from typing import Literal, TypeAlias, get_args

from attrs import field, frozen

from greenroom.kernel._values import checks
from greenroom.kernel._values.budgets import Limits

ChildRole: TypeAlias = Literal["explore", "plan", "implement", "verify", "custom"]
Isolation: TypeAlias = Literal["shared", "read_only", "worktree", "remote"]
Inheritance: TypeAlias = Literal["none", "system_only", "full"]
OnFailure: TypeAlias = Literal["result", "retry", "propagate"]

ROLES: dict[ChildRole, tuple[Isolation, Inheritance]] = {
    "explore": ("read_only", "system_only"),
    "plan": ("shared", "full"),
    "implement": ("worktree", "full"),
    "verify": ("read_only", "none"),
    "custom": ("shared", "none"),
}
"""The isolation and the inheritance that each role has unless it is given others."""

EMPTY_FILTER = "name one, or leave it out to allow all. For none, use an agent without tools."

_names = checks.texts(10_000, 128)


@frozen(kw_only=True)
class ChildTerms:
    """How a child is kept apart from its parent, what it is told, and what its failure means.

    `allowed_tools` (names or patterns) and `allowed_kinds` (of capability) must both match a tool
    for it or its descendants to have it; an empty one allows all. `limits` replace its own.
    """

    isolation: Isolation = field(default="shared", validator=checks.one_of(*get_args(Isolation)))
    inherits: Inheritance = field(default="none", validator=checks.one_of(*get_args(Inheritance)))
    allowed_tools: tuple[str, ...] = field(default=(), converter=checks.listed, validator=_names)
    allowed_kinds: tuple[str, ...] = field(default=(), converter=checks.listed, validator=_names)
    limits: Limits | None = field(default=None, validator=checks.instance(Limits, optional=True))
    on_failure: OnFailure = field(default="result", validator=checks.one_of(*get_args(OnFailure)))
    retries: int = field(default=2, validator=checks.whole(0, 16))
    quarantined: bool = field(default=False, validator=checks.flag)


PLAIN_TERMS = ChildTerms()


@frozen
class HandoffTerms:
    """`agent` takes the conversation, and is shown all of it, only its text, or only the task."""

    agent: str
    history: Literal["all", "text", "task"] = field(
        default="all", validator=checks.one_of("all", "text", "task")
    )
