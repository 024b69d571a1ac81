"""The agents of the stores in this folder. Run this to write a store in today's format:

python tests/formats/shop.py tests/formats/format-N.db
"""

import os
import sqlite3
import sys

import trio

from greenroom import Agent, Limits, open_runtime, tool
from greenroom.effects import Idempotency
from greenroom.simulation import Call, ScriptedModel

A_CENTURY = 100 * 365 * 24 * 3600


def desk(done):
    @tool(idempotency=Idempotency(lambda number: number, lifetime=A_CENTURY), cost={"lookups": 1})
    async def find(number: int) -> dict[str, int]:
        done.append("find")
        return {"number": number}

    @tool(idempotency=lambda: "parcel")
    async def ship() -> None:
        done.append("ship")
        await trio.sleep_forever()

    @tool(approval="required")
    async def refund(cents: int) -> str:
        done.append(f"refund {cents}")
        return "Refunded."

    script = [[Call("refund", cents=900), Call("find", number=7)], "It is refunded."]
    clerk = Agent(ScriptedModel(script), name="clerk", tools=[refund, find])
    script = [Call("clerk", task="Refund 7."), "Done, naïvely ✓", Call("ship"), "It may be sent."]
    return Agent(ScriptedModel(script), name="desk", tools=[clerk.as_tool(), ship])


async def write(path):
    done = []
    agent = desk(done)
    async with open_runtime(store=f"sqlite:///{path}", grace=0) as runtime:
        hasty = runtime.session(agent, id="hasty")
        await hasty.start("Refund me.", timeout=3600)
        await runtime.approvals.next()
        while not done or await runtime.idempotency.unsettled():
            await trio.sleep(0.01)
        await hasty.run("No, stop.", if_busy="interrupt")
        done.clear()

        shipping = runtime.session(agent, id="shipping")
        run = await shipping.start("Refund me.", key="first")
        request = await runtime.approvals.next()
        await runtime.approvals.approve(
            request.id, arguments={"cents": 400}, by="manager", standing=True
        )
        await run.wait()
        await shipping.start("Ship it.")

        asking = runtime.for_tenant("acme").session(agent, id="asking")
        await asking.start("Refund me.", metadata={"user": 7}, limits=Limits(model_calls=9))
        await runtime.approvals.next()
        while (
            "ship" not in done
            or "find" not in done
            or len(await runtime.idempotency.unsettled()) > 1
        ):
            await trio.sleep(0.01)


if __name__ == "__main__":
    trio.run(write, sys.argv[1])
    db = sqlite3.connect(sys.argv[1])
    db.execute("VACUUM")
    db.close()
    print(f"Wrote {os.path.getsize(sys.argv[1]):,} bytes.")
