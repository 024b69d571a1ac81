"""The terms of a contract: all that `tool(...)` takes beside a name and a description."""

import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict, get_args

from attrs import field, frozen
from attrs.validators import instance_of, optional

from greenroom.effects._bridge.libraries import Library, checked_library
from greenroom.effects._options import checked_count, checked_switch
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._tools.policies import ExecutionPolicy, checked_capability
from greenroom.kernel import Amounts
from greenroom.kernel._values.amounts import NOTHING, is_token

Approval: TypeAlias = Literal["none", "required"] | Callable[..., Any]
Sensitivity: TypeAlias = Literal["public", "internal", "sensitive", "secret"]

MAX_COST_AXES = 8

_HINT = optional(instance_of(bool))


@frozen(kw_only=True)
class Annotations:
    """Hints for whoever lists a tool. They grant and forbid nothing."""

    title: str | None = field(default=None, validator=optional(instance_of(str)))
    read_only: bool | None = field(default=None, validator=_HINT)
    destructive: bool | None = field(default=None, validator=_HINT)
    idempotent: bool | None = field(default=None, validator=_HINT)
    open_world: bool | None = field(default=None, validator=_HINT)


@frozen
class Idempotency:
    """Calls for which `key` gives the same text act once, and later ones replay the outcome.

    `key` takes any of the tool's arguments by name. A `durable` scope insists on a store that
    outlives the process. A key is free again `lifetime` seconds after its call completed.
    """

    key: Callable[..., Any]
    scope: Literal["request", "durable"] = field(default="request", kw_only=True)
    lifetime: float = field(default=24 * 3600, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not callable(self.key):
            raise ValueError("The idempotency key is a function, as in `lambda order: order`.")
        if self.scope not in ("request", "durable"):
            raise ValueError(f'scope={self.scope!r}: give "request" or "durable".')
        if checked_seconds("lifetime", self.lifetime) is None:
            raise ValueError("lifetime=None: give a number of seconds.")


class TermOptions(TypedDict, total=False):
    """The keyword options of `tool`."""

    capability: str
    """What a caller must hold. Listing a tool on an agent grants it."""
    approval: Approval
    """With "required" each call waits for a person. A function of the arguments says which do."""
    approval_level: int
    """The least `level` that an approver must have. Alone, it implies "required"."""
    approval_timeout: float | None
    """Seconds after which a call that waits for a person is denied."""
    timeout: float | None
    """Seconds that a call may take once it has started."""
    idempotency: Idempotency | Callable[..., Any] | None
    """An `Idempotency`, or just its key function."""
    repeatable: bool
    """Whether a call that a crash cut short may simply be made again, and so is never in doubt."""
    cost: Mapping[str, float]
    """What each call counts against `Limits(spend=)`, on up to 8 axes."""
    sensitivity: Sensitivity
    """A label. The values of a "secret" tool stay out of events and traces."""
    annotations: Annotations
    """Hints for whoever lists the tool."""
    policy: ExecutionPolicy | None
    """The surroundings that it needs."""
    polling: bool
    """Whether it is meant to be called over and over, so that the repeat fuse leaves it alone."""
    mounted: bool
    """With False, it is offered only once `Session.mount` has named it."""
    runs_on: Library | None
    """The library that it is written for. By default, the one that opened the runtime."""


@frozen(kw_only=True)
class Terms:
    """The options of `tool`, checked and with their defaults."""

    capability: str
    approval: Approval = "none"
    approval_level: int = 0
    approval_timeout: float | None = None
    timeout: float | None = None
    idempotency: Idempotency | None = None
    repeatable: bool = False
    cost: Amounts = NOTHING
    sensitivity: Sensitivity = "internal"
    annotations: Annotations = Annotations()
    policy: ExecutionPolicy | None = None
    polling: bool = False
    mounted: bool = True
    runs_on: Library | None = None

    @property
    def seconds(self) -> float | None:
        """How long a call may take."""
        if self.policy is None:
            return self.timeout
        allowed = self.policy.time_ms / 1000
        return allowed if self.timeout is None else min(allowed, self.timeout)


def checked_terms(name: str, options: TermOptions) -> Terms:
    """The terms of the tool `name`. Raises ValueError, or TypeError for an unknown option."""
    if unknown := options.keys() - TermOptions.__annotations__.keys():
        known = ", ".join(("name", "description", *TermOptions.__annotations__))
        raise TypeError(f"tool() has no option {min(unknown)!r}. The options are: {known}.")
    capability = checked_capability(options.get("capability", _default_capability(name)))
    idempotency = options.get("idempotency")
    if not isinstance(idempotency, Idempotency | None):
        idempotency = Idempotency(idempotency)
    sensitivity = options.get("sensitivity", "internal")
    if sensitivity not in get_args(Sensitivity):
        raise ValueError(f"sensitivity={sensitivity!r}: give one of {get_args(Sensitivity)}.")
    annotations = options.get("annotations", Annotations())
    if not isinstance(annotations, Annotations):
        raise ValueError("annotations takes an Annotations, as in Annotations(read_only=True).")
    return Terms(
        runs_on=checked_library(options.get("runs_on")),
        repeatable=checked_switch("repeatable", options.get("repeatable", False)),
        polling=checked_switch("polling", options.get("polling", False)),
        mounted=checked_switch("mounted", options.get("mounted", True)),
        capability=capability,
        approval=_checked_approval(options),
        approval_level=options.get("approval_level", 0),
        approval_timeout=checked_seconds("approval_timeout", options.get("approval_timeout")),
        timeout=checked_seconds("timeout", options.get("timeout")),
        idempotency=idempotency,
        cost=_checked_cost(options.get("cost")),
        sensitivity=sensitivity,
        annotations=annotations,
        policy=_checked_policy(options.get("policy"), capability),
    )


def _default_capability(name: str) -> str:
    if is_token(capability := f"tool.execute.{name}"):
        return capability
    # The digest keeps `Find` and `find` apart.
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"tool.execute.{re.sub('[.-]', '_', name.lower())}.{digest}"


def _checked_approval(options: TermOptions) -> Approval:
    has_level = "approval_level" in options
    approval = options.get("approval", "required" if has_level else "none")
    if approval not in ("none", "required") and not callable(approval):
        raise ValueError(
            f'approval={approval!r}: give "none", "required" or a function of the arguments.'
        )
    checked_count("approval_level", options.get("approval_level", 1), most=2**31 - 1)
    if has_level and approval == "none":
        raise ValueError('approval="none" asks nobody, so leave approval_level out.')
    return approval


def _checked_cost(cost: Mapping[str, float] | None) -> Amounts:
    try:
        amounts = Amounts(cost)
    except ValueError as error:
        raise ValueError(f"cost=...: {error}") from None
    if len(amounts) > MAX_COST_AXES:
        raise ValueError(f"cost has {len(amounts)} axes, and the limit is {MAX_COST_AXES}.")
    return amounts or NOTHING


def _checked_policy(policy: object, capability: str) -> ExecutionPolicy | None:
    if not isinstance(policy, ExecutionPolicy | None):
        raise ValueError(f"policy={policy!r}: give an ExecutionPolicy.")
    if policy is not None and capability not in policy.capability_ceiling:
        raise ValueError(f"The tool could never run: add {capability!r} to its capability_ceiling.")
    return policy
