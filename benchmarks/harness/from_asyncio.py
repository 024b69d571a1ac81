"""The workload of `throughput` from asyncio, against the same from trio.

The three ways take turns in one process, so that all meet the same load.
"""

import gc
from statistics import median

import trio

from greenroom import Agent, Limits, open_runtime, tool
from greenroom.simulation import Call, FunctionModel
from harness.catalogue import Row, Size
from harness.drivers import AsyncioDriver, Driver, TrioDriver
from harness.scenarios import complete, throughput
from harness.workload import Workload

_LAPS = 3


def _turns_per_cpu_s(driver: Driver, size: Size, tool_on: str) -> float:
    work = Workload(trio.sleep, longest=size.turns)

    async def reply(request):
        last = request.messages[-1]
        call = await work.model(last.text if last.role == "tool" else 0)
        return Call("add", **call.arguments) if call else "done"

    agent = Agent(
        FunctionModel(reply, runs_on="trio"),
        instructions=work.system,
        tools=[tool(work.add, runs_on=tool_on)],
        limits=Limits(turns=work.limit),
    )

    async def main() -> Row:
        async with open_runtime() as runtime:

            async def session(id: str) -> str:
                return (await runtime.session(agent, id=id).run(work.prompt)).output

            await complete(driver, work, session, ["warmup"], turns=2)
            gc.collect()
            return await throughput(driver, work, session, size)

    return driver.run(main)["turns_per_cpu_s"]


def run(size: Size) -> Row:
    """The model stays on trio throughout, as the adapters of real models do."""
    ways = {
        "native": (TrioDriver(), "trio"),
        "trio_tools": (AsyncioDriver(), "trio"),
        "asyncio_tools": (AsyncioDriver(), "asyncio"),
    }
    laps = [
        {way: _turns_per_cpu_s(driver, size, library) for way, (driver, library) in ways.items()}
        for _ in range(_LAPS)
    ]
    shares = {way: median(lap[way] / lap["native"] for lap in laps) for way in ways}
    return shares | {"native": median(lap["native"] for lap in laps)}
