"""A support desk: triage passes the customer to billing, who keeps them until they move on.

The models are scripted, so this needs no key. Real ones may be of different providers.
"""

import trio

from greenroom import Agent, Handoff, open_runtime
from greenroom.simulation import Call, ScriptedModel


def find_charges(order: int) -> str:
    """List what was charged for an order."""
    return f"Order {order} was charged 49.00 twice."


repairs = Agent(
    ScriptedModel(["Hold the button for ten seconds."]),
    name="repairs",
    instructions="Help with broken products.",
)
billing = Agent(
    ScriptedModel(
        [
            Call("find_charges", order=12),
            "You were charged twice, and one charge is coming back.",
            "It takes three days.",
            Call("transfer_to_repairs", reason="The lamp does not switch on."),
        ]
    ),
    name="billing",
    instructions="Settle questions about money.",
    tools=[find_charges],
    # Repairs has no need to see what was charged. Triage is defined below, so it goes by name.
    handoffs=[Handoff(repairs, history="task"), "triage"],
)
triage = Agent(
    ScriptedModel([Call("transfer_to_billing")]),
    name="triage",
    instructions="Find out who can help.",
    handoffs=[billing, repairs],
)


async def main():
    async with open_runtime() as runtime:
        session = runtime.session(triage)
        for message in ("Order 12 cost too much.", "How long?", "Also, the lamp is dead."):
            outcome = await session.run(message)
            print(f"customer: {message}\n{outcome.speaker}: {outcome.output}")


if __name__ == "__main__":
    trio.run(main)
