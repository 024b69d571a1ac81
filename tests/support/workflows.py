"""Agents for tests of workflows."""

import trio

from greenroom import Agent, Limits, ModelError, tool
from greenroom.effects import Annotations
from greenroom.kernel import FailureKind
from greenroom.simulation import Call, FunctionModel
from greenroom.workflows import Workflow
from support.dags import behaviour


def answering(answer, name="worker", *, latency=0, **options):
    """An agent that replies with `answer(task)`."""

    async def reply(request):
        await trio.sleep(latency)
        return answer(request.messages[-1].text)

    return Agent(FunctionModel(reply), name=name, **options)


def echo(name="echo", **options):
    return answering(lambda task: task, name, **options)


@tool(annotations=Annotations(read_only=True))
async def look() -> str:
    """Look around."""
    return "Nothing."


def fated(name="worker", *, latency=0):
    """An agent that completes, fails or reaches a limit, as its task's first word says."""

    async def reply(request):
        await trio.sleep(latency)
        fate, word = behaviour(request.messages[0].text)
        if fate == "fail":
            raise ModelError("The key is wrong.", kind=FailureKind.AUTH)
        return Call("look") if fate == "limit" and request.tools else word

    return Agent(FunctionModel(reply), name=name, tools=[look], limits=Limits(turns=1))


async def run(*nodes, input="the input", **options):
    """The outcome of these nodes as a workflow."""
    return await Workflow("flow", nodes, **options).run(input)


def tasks_of(agent):
    """What each of its sessions was asked, in order."""
    return [each.messages[0].text for each in agent.model.requests if len(each.messages) == 1]


def statuses(outcome):
    return {name: node.status for name, node in outcome.nodes.items()}
