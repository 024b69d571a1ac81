"""A research team: a planner, a researcher for each angle, a tournament of findings, a report.

The models are scripted, so this needs no key. For a real one, use "openai:gpt-5-mini".
"""

import json

import trio
from attrs import frozen

from greenroom import Agent, open_runtime
from greenroom.events import NodeFinished
from greenroom.simulation import FunctionModel, ScriptedModel
from greenroom.workflows import Reduce, Spawn, Tournament, Workflow

NOTES = {
    "cost": {"claim": "Running costs fall by a third.", "sources": 4},
    "noise": {"claim": "Outdoor units are as loud as a fridge.", "sources": 2},
    "cold weather": {"claim": "They still work at -20 degrees.", "sources": 7},
}


@frozen
class Plan:
    angles: list[str]


@frozen
class Finding:
    claim: str
    sources: int


async def look_up(request):
    angle = request.messages[-1].text.removeprefix("Research ").partition(",")[0]
    return json.dumps(NOTES[angle])


async def count_sources(request):
    lines = request.messages[-1].text.splitlines()
    left, right = (json.loads(line)["sources"] for line in lines if line.startswith("{"))
    return "left" if left >= right else "right"


planner = Agent(
    ScriptedModel([json.dumps({"angles": list(NOTES)})]), name="planner", output_type=Plan
)
researcher = Agent(FunctionModel(look_up), name="researcher", output_type=Finding)
judge = Agent(FunctionModel(count_sources), name="judge")


def write_up(input: str, findings: list[Finding], best: Finding) -> str:
    others = [f"- {each.claim}" for each in findings if each != best]
    return "\n".join([f"# {input}", f"Best supported: {best.claim}", *others])


team = Workflow(
    "research",
    [
        Spawn("plan", planner, "List the angles from which to study {input}."),
        Spawn("findings", researcher, "Research {item}, for {input}.", over="plan.angles"),
        Tournament("best", judge, "Prefer the better supported finding.", over="findings"),
        Reduce("report", write_up),
    ],
)


async def main():
    print(team.mermaid(), end="\n\n")
    async with open_runtime() as runtime:
        run = await runtime.session(team).start("Heat pumps")
        async for event in run.events():
            if isinstance(event, NodeFinished):
                print(f"{event.node}: {event.status}")
        outcome = await run.wait()
    print(f"\n{outcome.output}\n\n{outcome.usage.model_calls} model calls")


if __name__ == "__main__":
    trio.run(main)
