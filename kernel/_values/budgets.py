"""What a run may spend, and what it has spent."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from attrs import Attribute, evolve, field, frozen

from greenroom.kernel._values import checks
from greenroom.kernel._values.amounts import NOTHING, Amounts
from greenroom.kernel._values.packing import packed


class Budget(StrEnum):
    """A limit that can run out."""

    TURNS = "max_turns"
    TOKENS = "token_budget"
    SECONDS = "wall_time"
    MODEL_CALLS = "model_calls"
    TOOL_CALLS = "tool_calls"
    COST = "cost"
    SUB_AGENTS = "subagents"
    ROUNDS = "rounds"


@packed
@frozen(kw_only=True)
class Usage:
    """What a run and all of its descendants have used.

    `cached_tokens` are the input tokens that providers read from their caches. `cost` is money,
    and None until a model with prices has answered. `spend` adds up the `cost=` of tools.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    model_calls: int = 0
    tool_calls: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    spend: Amounts = NOTHING
    sub_agents: int = 0

    @property
    def tokens(self) -> int:
        """Input and output tokens together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            model_calls=self.model_calls + other.model_calls,
            tool_calls=self.tool_calls + other.tool_calls,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost=self.cost if other.cost is None else (self.cost or 0.0) + other.cost,
            spend=self.spend if other.spend is NOTHING else self.spend + other.spend,
            sub_agents=self.sub_agents + other.sub_agents,
        )


NOTHING_USED = Usage()
ONE_MODEL_CALL = Usage(model_calls=1)
ONE_TOOL_CALL = Usage(tool_calls=1)
ONE_SUB_AGENT = Usage(sub_agents=1)


def _count(_: object, attribute: "Attribute[Any]", value: object) -> None:
    if value is not None and not (type(value) is int and 0 <= value < 2**63):
        raise ValueError(
            f"Limits({attribute.name}={value!r}): give a whole number from 0 up, "
            "or None for no limit."
        )


def _quantity(_: object, attribute: "Attribute[Any]", value: object) -> None:
    if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
        raise ValueError(
            f"Limits({attribute.name}={value!r}): give a finite number from 0 up, "
            "or None for no limit."
        )


def _amounts(spend: Mapping[str, float] | None) -> Amounts | None:
    try:
        return None if spend is None else Amounts(spend)
    except ValueError as error:
        raise ValueError(f"Limits(spend=...): {error}") from None


@frozen(kw_only=True)
class Limits:
    """What one run may spend; None means no limit.

    `turns` (rounds of tool calls) and `seconds` bind this agent alone, and `seconds` leaves out
    waits for people. `tokens`, `model_calls`, `tool_calls` and `cost` (money) are shared with all
    sub-agents, which may nest `depth` levels below it. A run that reaches a limit gets one closing
    call without tools, which `model_calls` includes.

    `spend` is shared too, and bounds each axis of the tools' `cost=`; an axis that it leaves out
    gets 0. `retries` is how often a reply may be sent back, by `output_type` or a hook.
    `sub_agents` counts those of the whole tree, and `concurrent_sub_agents` this agent's own.
    """

    turns: int | None = field(default=50, validator=_count)
    seconds: float | None = field(default=None, validator=_quantity)
    tokens: int | None = field(default=None, validator=_count)
    model_calls: int | None = field(default=None, validator=_count)
    tool_calls: int | None = field(default=None, validator=_count)
    depth: int | None = field(default=8, validator=_count)
    cost: float | None = field(default=None, validator=_quantity)
    spend: Amounts | None = field(default=None, converter=_amounts)
    retries: int | None = field(default=3, validator=_count)
    sub_agents: int | None = field(default=None, validator=_count)
    concurrent_sub_agents: int | None = field(default=None, validator=_count)


@frozen
class BudgetGrant:
    """A share of some larger budget, which the host has set aside as `reservation_id`.

    It only tightens a run's limits. The run's last step reports what it used, once.
    """

    reservation_id: str = field(validator=checks.text(256))
    tokens: int | None = field(default=None, kw_only=True, validator=checks.whole(optional=True))
    sub_agents: int | None = field(
        default=None, kw_only=True, validator=checks.whole(optional=True)
    )
    rounds: int | None = field(default=None, kw_only=True, validator=checks.whole(optional=True))

    def tighten(self, limits: Limits) -> Limits:
        """`limits`, with the lower of each pair."""
        return evolve(
            limits,
            tokens=lowest(limits.tokens, self.tokens),
            sub_agents=lowest(limits.sub_agents, self.sub_agents),
        )


def lowest(*limits: int | None) -> int | None:
    """The tightest of some limits, of which None is none."""
    return min((limit for limit in limits if limit is not None), default=None)


def budget_against_model_call(limits: Limits, used: Usage, *, closing: bool) -> Budget | None:
    """The shared budget that forbids one more model call, if any.

    One call is held back for the closing call, which alone may overshoot tokens and cost.
    """
    if not closing and limits.tokens is not None and used.tokens >= limits.tokens:
        return Budget.TOKENS
    if not closing and limits.cost is not None and (used.cost or 0.0) >= limits.cost:
        return Budget.COST
    calls_needed = 1 if closing else 2
    if limits.model_calls is not None and used.model_calls + calls_needed > limits.model_calls:
        return Budget.MODEL_CALLS
    return None


def without_closing_call(limits: Limits) -> Limits:
    """The limits of a run that has no model, so that the call held back for it costs nobody one."""
    calls = limits.model_calls
    return limits if calls is None else evolve(limits, model_calls=min(calls + 1, 2**63 - 1))
