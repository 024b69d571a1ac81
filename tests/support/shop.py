"""A program with a store, for tests that need a process of its own: `shop.py FOLDER ACTION`.

Its tools append to `FOLDER/log`. Tests import `desk` to go on where the process left off.
"""

import sys
from pathlib import Path

import trio

from greenroom import Agent, open_runtime, tool
from greenroom.simulation import Call, FunctionModel, ScriptedModel


def desk(folder, *, on_shipping=None):
    """A desk whose clerk reserves, ships, and refunds with approval, in that order."""

    def log(word):
        with (folder / "log").open("a") as file:
            print(word, file=file)
        return word

    async def reserve() -> str:
        return log("reserved")

    async def ship() -> str:
        log("shipped")
        if on_shipping:
            await on_shipping()
        return "shipped"

    @tool(approval="required")
    async def refund() -> str:
        return log("refunded")

    script = ScriptedModel([Call("reserve"), Call("ship"), Call("refund"), "clerk done"])
    clerk = Agent(script, name="clerk", tools=[reserve, ship, refund])
    script = ScriptedModel([Call("clerk", task="order 12"), "desk done", "anything else?"])
    return Agent(script, name="desk", tools=[clerk.as_tool()])


async def await_the_kill():
    print("ready", flush=True)
    await trio.sleep_forever()


def freeze_for_the_kill():
    """Block the whole loop, so that nothing more is stored."""
    print("ready", flush=True)
    sys.stdin.read()


async def main(folder, action):
    async with open_runtime(store=f"sqlite:///{folder}/shop.db") as runtime:
        if action == "chat":
            parrot = Agent(FunctionModel(lambda r: "+".join(m.text for m in r.messages[::2])))
            print((await runtime.session(parrot, id="chat").run(sys.argv[3])).output)
            return
        agent = desk(folder, on_shipping=await_the_kill if action == "ship" else None)
        await runtime.session(agent, id="ticket").start("Refund order 12")
        if action != "start":
            request = await runtime.approvals.next()
        if action == "approve":
            await runtime.approvals.approve(request.id, by="ana")
        freeze_for_the_kill()


if __name__ == "__main__":
    trio.run(main, Path(sys.argv[1]), sys.argv[2])
