"""Measure how many seeds the simulator explores in a second, on one core.

    python benchmarks/simulator.py

The scenario is a desk and two sub-agents, with ten turns in all: two delegations and eight calls of
the `add` tool of compare.py. Every guarantee is checked in every run.
The exit status is 1 if either rate is below the target.
"""

import statistics
import sys
import time

from greenroom import Agent
from greenroom.simulation import Call, Faults, ScriptedModel, explore, simulate

SEEDS = 300
REPEATS = 5
TARGET = 60


async def add(a: int, b: int) -> int:
    return a + b


def counting(turns):
    return [Call("add", a=turn, b=1) for turn in range(turns)]


left = Agent(ScriptedModel([*counting(3), "Three."]), name="left", tools=[add])
right = Agent(ScriptedModel([*counting(3), "Three."]), name="right", tools=[add])
script = [Call("left", task="Count."), Call("right", task="Count."), *counting(2), "Done."]
desk = Agent(ScriptedModel(script), name="desk", tools=[add, left.as_tool(), right.as_tool()])


async def scenario(runtime):
    return (await runtime.session(desk).run("Count.")).usage


def seeds_per_second(faults):
    began = time.perf_counter()
    explore(scenario, seeds=SEEDS, faults=faults)
    return SEEDS / (time.perf_counter() - began)


def main():
    usage = simulate(scenario).result
    assert (usage.model_calls, usage.tool_calls) == (13, 8), usage
    rates = []
    for name, faults in (("no faults", None), ("Faults.typical()", Faults.typical())):
        rates.append(statistics.median(seeds_per_second(faults) for _ in range(REPEATS)))
        print(f"{name}: {rates[-1]:.0f} seeds a second (target: {TARGET})")
    return 0 if min(rates) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
