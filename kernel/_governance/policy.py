"""A policy, as the host states it."""

import re
from typing import Any, Literal, TypeAlias

from attrs import field, frozen

from greenroom.kernel._values import checks

Action: TypeAlias = Literal["allow", "deny", "ask_user"]

_NAME = r"[A-Za-z0-9_.-]{1,128}"
_PATTERN = re.compile(rf"\*|\*{_NAME}|{_NAME}\*?")
_action = checks.one_of("allow", "deny", "ask_user")
_pattern = checks.satisfies(
    lambda value: isinstance(value, str) and bool(_PATTERN.fullmatch(value)),
    "a tool's name, 'prefix*', '*suffix' or '*'",
)
# Not every reader of JSON holds a larger whole number exactly.
_bound = checks.satisfies(
    lambda value: value is None or (checks.is_number(value) and abs(value) <= 2**53),
    "a number from -2**53 to 2**53",
)


def matches(pattern: str, tool: str) -> bool:
    """Whether `*`, `prefix*`, `*suffix` or an exact name covers a tool."""
    if pattern.startswith("*"):
        return tool.endswith(pattern[1:])
    return tool.startswith(pattern[:-1]) if pattern.endswith("*") else tool == pattern


@frozen
class Rule:
    """What to do with calls to the tools that match `tool`. A model or approver reads `reason`."""

    tool: str = field(validator=_pattern)
    action: Action = field(validator=_action)
    reason: str = field(default="", kw_only=True, validator=checks.text(1000, blank=True))


def _are_scalars(values: object) -> bool:
    if not isinstance(values, tuple):
        return values is None
    return 0 < len(values) <= 1000 and all(
        checks.is_clean(each) if isinstance(each, str) else _is_storable(each) for each in values
    )


def _is_storable(value: Any) -> bool:
    return isinstance(value, bool) or (checks.is_number(value) and abs(value) < 2**63)


def _is_path(path: object) -> bool:
    is_text = isinstance(path, str) and len(path) <= 500 and checks.is_clean(path)
    return is_text and all(str(path).split("."))


def _choices(values: Any) -> tuple[Any, ...] | None:
    return None if values is None else checks.listed(values)


@frozen
class Constraint:
    """A condition on the argument at the dotted `path` of the tools that match `tool`.

    A `required` one must be present and not null. Any but a null must be among `values`, and a
    number from `min` to `max`. Through a list, the path reaches every item.
    """

    tool: str = field(validator=_pattern)
    path: str = field(
        validator=checks.satisfies(_is_path, "an argument's name, or a path such as 'order.total'")
    )
    required: bool = field(default=False, kw_only=True, validator=checks.flag)
    values: tuple[Any, ...] | None = field(
        default=None,
        kw_only=True,
        converter=_choices,
        validator=checks.satisfies(_are_scalars, "a list of 1 to 1,000 texts, numbers or booleans"),
    )
    min: float | None = field(default=None, kw_only=True, validator=_bound)
    max: float | None = field(default=None, kw_only=True, validator=_bound)

    def __attrs_post_init__(self) -> None:
        if self.min is not None and self.max is not None and self.min > self.max:
            checks.refuse(self, "min", self.min, f"no more than max, which is {self.max}")
        if not self.required and (self.values, self.min, self.max) == (None, None, None):
            checks.refuse(self, "path", self.path, "it a condition: required, values, min or max")


@frozen
class RateLimit:
    """At most `calls` calls in any `seconds`, to all the tools that match `tool`, in a session."""

    tool: str = field(validator=_pattern)
    calls: int = field(kw_only=True, validator=checks.whole(0, 10_000))
    seconds: float = field(kw_only=True, validator=checks.number(0.001))


@frozen(kw_only=True)
class Policy:
    """Which calls may run. It binds sub-agents too, and the worst verdict wins.

    The first of the `rules` that matches a tool decides, or else `default`. A tool that is
    `vetoed` is denied whatever they say.
    """

    rules: tuple[Rule, ...] = field(
        default=(), converter=checks.listed, validator=checks.instances(Rule)
    )
    default: Action = field(default="allow", validator=_action)
    vetoed: tuple[str, ...] = field(
        default=(),
        converter=checks.listed,
        validator=checks.satisfies(
            lambda names: (
                isinstance(names, tuple)
                and all(isinstance(name, str) and re.fullmatch(_NAME, name) for name in names)
            ),
            "a list of exact tool names",
        ),
    )
    constraints: tuple[Constraint, ...] = field(
        default=(), converter=checks.listed, validator=checks.instances(Constraint)
    )
    rate_limits: tuple[RateLimit, ...] = field(
        default=(), converter=checks.listed, validator=checks.instances(RateLimit)
    )
