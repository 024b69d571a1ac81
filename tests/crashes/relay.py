"""A program in which two calls end in reverse order and each leads to another: `relay.py FOLDER`.

It says "ready" once both of those have started, and waits to be killed.
"""

import sys
from pathlib import Path

import trio

from greenroom import Agent, open_runtime
from greenroom.simulation import Call, FunctionModel


def desk(folder, quick_is_stored=None):
    followers = []

    def log(word):
        with (folder / "log").open("a") as file:
            print(word, file=file)
        return word

    async def slow() -> str:
        await quick_is_stored.wait()
        return log("slow")

    async def quick() -> str:
        return log("quick")

    async def follow(after: str) -> None:
        followers.append(log(f"after-{after}"))
        if len(followers) == 2:
            print("ready", flush=True)
        await trio.sleep_forever()

    def reply(request):
        said = [message.text for message in request.messages if message.role == "tool"]
        if not said:
            return [Call("slow"), Call("quick")]
        return [Call("follow", after=text) for text in said] if len(said) == 2 else "done"

    return Agent(FunctionModel(reply), name="desk", tools=[slow, quick, follow])


async def main(folder):
    quick_is_stored = trio.Event()
    async with open_runtime(store=f"sqlite:///{folder}/shop.db") as runtime:
        run = await runtime.session(desk(folder, quick_is_stored), id="relay").start("go")
        async for event in run.events():
            if event.kind == "tool_finished":
                quick_is_stored.set()


if __name__ == "__main__":
    trio.run(main, Path(sys.argv[1]))
