"""A program that runs a workflow with a node of each kind: `pipeline.py FOLDER`.

It says "ready" in the second item of its last node, and waits to be killed.
"""

import sys
from pathlib import Path

import trio

from greenroom import Agent, open_runtime
from greenroom.simulation import FunctionModel
from greenroom.workflows import Classify, Reduce, Repeat, Spawn, Tournament, Workflow


def flow(folder, *, stalls=False):
    def log(word):
        with (folder / "log").open("a") as file:
            print(word, file=file)
        return word

    async def reply(request):
        word = log(request.messages[0].text.split()[0])
        if stalls and word == "two":
            print("ready", flush=True)
            await trio.sleep_forever()
        return word

    worker = Agent(FunctionModel(reply), name="worker")
    nodes = [
        Classify("sort", worker, "yes", branches={"yes": "polish", "no": []}),
        Repeat("polish", worker, "draft{previous}", max_iters=2),
        Tournament("best", worker, "left", over=["a", "b"], depends_on="polish"),
        Reduce("items", lambda best: ["one", "two", log("reduced")]),
        Spawn("each", worker, over="items"),
    ]
    return Workflow("flow", nodes, concurrency=1)


async def main(folder):
    async with open_runtime(store=f"sqlite:///{folder}/shop.db") as runtime:
        await runtime.session(flow(folder, stalls=True)).run("go")


if __name__ == "__main__":
    trio.run(main, Path(sys.argv[1]))
