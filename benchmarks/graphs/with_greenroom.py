"""python -m graphs.with_greenroom SHAPE COUNT [sqlite]

After the CPU seconds, it prints how many of them went to the garbage collector.
"""

import gc
import sys
import tempfile
import time

import trio

from greenroom import Agent, open_runtime
from greenroom.simulation import FunctionModel
from greenroom.workflows import Reduce, Spawn, Workflow


async def reply(request):
    await trio.lowlevel.checkpoint()
    return "done"


worker = Agent(FunctionModel(reply), name="worker", instructions="Work.")


def chain(count):
    later = [Spawn(f"n{n}", worker, f"Go on from {{n{n - 1}}}") for n in range(1, count)]
    return Workflow("chain", [Spawn("n0", worker), *later])


def fan_out(count):
    """Named nodes side by side, and one that joins them."""
    nodes = [Spawn(f"n{n}", worker, f"Task {n}") for n in range(count)]
    join = Reduce("join", lambda **outputs: len(outputs), depends_on=[each.name for each in nodes])
    return Workflow("fan-out", [*nodes, join])


def over_a_list(count):
    """All at once, as LangGraph runs them."""
    each = Spawn("each", worker, over=[f"Task {n}" for n in range(count)])
    return Workflow("list", [each, Reduce("join", lambda each: len(each))], concurrency=count)


SHAPES = {"chain": chain, "fan-out": fan_out, "list": over_a_list}


async def main(shape, count, store):
    async with open_runtime(store=store) as runtime:
        await runtime.session(SHAPES[shape](10)).run("Warm up.")
        marks = []
        gc.callbacks.append(lambda phase, info: marks.append(time.process_time()))
        began = time.process_time()
        outcome = await runtime.session(SHAPES[shape](count)).run("Go.")
        seconds = time.process_time() - began
        gc.callbacks.pop()
    assert outcome.usage.model_calls == count
    assert outcome.output == ("done" if shape == "chain" else count)
    print(seconds, sum(marks[1::2]) - sum(marks[::2]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store = f"sqlite:///{folder}/log.db" if "sqlite" in sys.argv else None
        trio.run(main, sys.argv[1], int(sys.argv[2]), store)
