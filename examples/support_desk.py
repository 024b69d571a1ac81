"""A desk hands a refund to a clerk, a person edits it, and the answer streams back.

The models are scripted, so this needs no key. For a real one, use "openai:gpt-5-mini".
"""

import trio
from attrs import Factory, define

from greenroom import Agent, Context, open_runtime, tool
from greenroom.events import TextDelta
from greenroom.simulation import Call, ScriptedModel


@define
class Shop:
    refunds: dict[int, int] = Factory(dict)


@tool(approval="required")
async def refund(context: Context[Shop], number: int, cents: int) -> str:
    """Refund an order.

    Args:
        number: The order's number.
        cents: How much to pay back.
    """
    context.deps.refunds[number] = cents
    return f"Refunded {cents} cents."


clerk = Agent(
    ScriptedModel([Call("refund", number=12, cents=9900), "Order 12 is partly refunded."]),
    name="clerk",
    tools=[refund],
)
desk = Agent(
    ScriptedModel([Call("clerk", task="Refund order 12."), "Your refund is on its way."]),
    name="desk",
    instructions="Help the customer. The clerk handles money.",
    tools=[clerk.as_tool()],
)


async def manager(approvals):
    request = await approvals.next()
    print(f"{' > '.join(request.path)} asks to {request.tool} {request.arguments}")
    await approvals.approve(request.id, arguments=request.arguments | {"cents": 4900}, by="manager")


async def main():
    shop = Shop()
    async with open_runtime() as runtime, trio.open_nursery() as nursery:
        nursery.start_soon(manager, runtime.approvals)
        async with runtime.session(desk).stream("Order 12 came broken.", deps=shop) as events:
            async for event in events:
                if isinstance(event, TextDelta):
                    print(event.text, end="", flush=True)
    print(f"\nRefunds made: {shop.refunds}")


if __name__ == "__main__":
    trio.run(main)
