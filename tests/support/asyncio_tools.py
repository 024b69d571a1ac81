"""Scenarios around one tool. They use neither library, so only the tool can tell which it is."""

from greenroom import Agent
from greenroom.simulation import Call, ScriptedModel


def calling(function, **options):
    """An agent that calls `function` once."""
    script = [Call(getattr(function, "name", None) or function.__name__), "done"]
    return Agent(ScriptedModel(script), name="agent", tools=[function], **options)


async def result_of(runtime, agent):
    """The text of the agent's tool result, if it has one."""
    session = runtime.session(agent)
    await session.run("Go")
    return "".join(message.text for message in await session.history() if message.role == "tool")


def using(function, **options):
    """A scenario that gives the result of one call."""

    async def scenario(runtime):
        return await result_of(runtime, calling(function, **options))

    return scenario


def banking(transfer):
    """A scenario that fails if `transfer(bank)` loses money."""

    async def scenario(runtime):
        bank = {"A": 100, "B": 0}

        async def move() -> None:
            await transfer(bank)

        await runtime.session(calling(move)).run("Move 10 from A to B")
        assert sum(bank.values()) == 100

    return scenario
