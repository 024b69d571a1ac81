"""What a run may spend, and what it has spent."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from attrs import Attribute, field, frozen

from greenroom.kernel._values.amounts import NOTHING, Amounts
from greenroom.kernel._values.history import History
from greenroom.kernel._values.messages import Message, Reply, ToolSpec, estimate_tokens


class Budget(StrEnum):
    """A limit that can run out."""

    TURNS = "max_turns"
    TOKENS = "token_budget"
    SECONDS = "wall_time"
    MODEL_CALLS = "model_calls"
    TOOL_CALLS = "tool_calls"
    COST = "cost"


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
        )


ONE_MODEL_CALL = Usage(model_calls=1)
ONE_TOOL_CALL = Usage(tool_calls=1)


def usage_of(
    reply: Reply,
    instructions: str,
    messages: History,
    tools: tuple[ToolSpec, ...],
    cost: float | None = None,
) -> Usage:
    """What a model call used: the provider's figures where it gave them, else estimates."""
    input_tokens, output_tokens = reply.input_tokens, reply.output_tokens
    if input_tokens is None:
        fixed = len(instructions) + sum(len(t.description) + len(t.schema_json) for t in tools)
        input_tokens = fixed // 4 + messages.estimated_tokens
    if output_tokens is None:
        output_tokens = estimate_tokens(Message("assistant", reply.text, calls=reply.calls))
    return Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        model_calls=1,
        cached_tokens=reply.cached_tokens,
        cost=cost,
    )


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
