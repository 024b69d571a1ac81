"""The desk's agents and their tools. The orders are imaginary, and no money moves."""

import trio

from greenroom import Agent, Limits, tool
from greenroom.simulation import Call, ScriptedModel

COMPLAINT = "Order 12 arrived broken. Please refund it."

_TOOL_SECONDS = 0.3
_REPLY_SECONDS = 0.4


async def find_order(number: int) -> str:
    """Look an order up."""
    await trio.sleep(_TOOL_SECONDS)
    return f"Order {number}: one teapot, 2400 cents, delivered."


@tool(approval="required")
async def refund(number: int, cents: int) -> str:
    """Refund an order."""
    await trio.sleep(_TOOL_SECONDS)
    return f"Refunded {cents} cents on order {number}."


def support_desk(model: str | None) -> Agent:
    """An agent that hands refunds to a billing sub-agent. Without a model, both follow scripts."""
    billing_script: list[Call | str] = [Call("refund", number=12, cents=2400), "It is decided."]
    desk_script: list[Call | str] = [
        Call("find_order", number=12),
        Call("billing", task="Refund 2400 cents on order 12."),
        "I am sorry about the teapot. Billing has looked at your order, and will write to you "
        "today with its decision.",
    ]
    billing = Agent(
        model or ScriptedModel(billing_script, latency=_REPLY_SECONDS),
        name="billing",
        instructions="Call refund once, then say in one sentence what happened.",
        tools=[refund],
    )
    return Agent(
        model or ScriptedModel(desk_script, latency=_REPLY_SECONDS),
        name="desk",
        instructions="Look the order up, give any refund to billing, then answer in one sentence.",
        tools=[find_order, billing.as_tool()],
        limits=Limits(model_calls=12),
    )
