"""How long the turns of a quiet session take while another floods the runtime with children.

A turn is timed on the wall, from one model call to the next, less the model's latency.
"""

import time
from itertools import count, pairwise
from statistics import quantiles

import trio

from greenroom import Agent, Limits, Runtime, open_runtime
from greenroom.simulation import Call, FunctionModel
from harness.catalogue import Row, Size
from harness.scenarios import check

MODEL_SECONDS = 0.002
_FLOODS = 3
_TURNS_ALONE = 300


async def add(a: int, b: int) -> int:
    return a + b


async def _flood(runtime: Runtime, size: Size) -> None:
    """One reply starts all the children, and each takes `size.turns` turns."""

    async def work(request):
        await trio.sleep(MODEL_SECONDS)
        turn = len(request.messages) // 2
        return Call("add", a=turn, b=1) if turn < size.turns else "done"

    def delegate(request):
        calls = [Call("child", task=f"Part {number}.") for number in range(size.sessions)]
        return calls if len(request.messages) == 1 else "done"

    child = Agent(FunctionModel(work), name="child", tools=[add])
    parent = Agent(FunctionModel(delegate), name="parent", tools=[child.as_tool()])
    for _ in range(_FLOODS):
        made = (await runtime.session(parent).run("Go.")).usage.model_calls
        wanted = 2 + size.sessions * (size.turns + 1)
        check(made == wanted, f"the flood made {made} model calls, not {wanted}")


async def _quiet_turns_in_ms(runtime: Runtime, is_over) -> list[float]:
    called_at, numbers = [], count()

    async def reply(request):
        called_at.append(time.perf_counter())
        if is_over(len(called_at)):
            return "done"
        await trio.sleep(MODEL_SECONDS)
        return Call("add", a=next(numbers), b=1)

    agent = Agent(FunctionModel(reply), name="quiet", tools=[add], limits=Limits(turns=10**6))
    check((await runtime.session(agent).run("Count.")).output == "done", "a wrong answer")
    return [1000 * (end - start - MODEL_SECONDS) for start, end in pairwise(called_at)]


async def _measure(size: Size) -> Row:
    async with open_runtime() as runtime:
        alone = await _quiet_turns_in_ms(runtime, lambda calls: calls > _TURNS_ALONE)
        async with trio.open_nursery() as floods:
            floods.start_soon(_flood, runtime, size)
            flooded = await _quiet_turns_in_ms(
                runtime, lambda calls: calls > 2 and not floods.child_tasks
            )
    row = {"turns": len(flooded)}
    for side, turns in {"alone": alone, "flooded": flooded}.items():
        percentiles = quantiles(turns, n=100, method="inclusive")
        row |= {f"{side}_p50_ms": percentiles[49], f"{side}_p99_ms": percentiles[98]}
    return row | {"longest_ms": max(flooded)}


def run(size: Size) -> Row:
    return trio.run(_measure, size)
