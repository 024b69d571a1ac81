"""Tools that note their calls, and agents under a policy."""

from greenroom import Agent, Limits, open_runtime, tool
from greenroom.simulation import ScriptedModel
from support.agents import results


class Bank:
    """`ran` has the name and cents of each call that started."""

    def __init__(self):
        self.ran = []

    def tool(self, name="pay", **terms):
        async def move(cents: int = 0) -> str:
            self.ran.append((name, cents))
            return "moved"

        return tool(move, name=name, **terms)

    def tools(self, *names):
        return [self.tool(name) for name in names]

    @property
    def cents(self):
        return [cents for _, cents in self.ran]


class Person:
    """Gives these decisions in turn, and keeps what it was `asked`."""

    def __init__(self, *decisions):
        self.asked, self._decisions = [], iter(decisions)

    async def decide(self, request):
        self.asked.append(request)
        return next(self._decisions)


def governed(policy, *script, name="agent", limits=Limits(), latency=0, **options):
    """An agent whose scripted model ends with "done"."""
    model = ScriptedModel([*script, "done"], latency=latency)
    return Agent(model, name=name, policy=policy, limits=limits, **options)


async def play(agent, person=None, **options):
    """The results of one run's calls. Nobody is there to ask unless a `person` is given."""
    async with open_runtime(approve=(person or Person()).decide) as runtime:
        session = runtime.session(agent)
        outcome = await session.run("Go", **options)
        assert outcome.termination == "completed", outcome.error
        return await results(session)


def codes(messages):
    return [message.code for message in messages]


def offered(agent):
    """The names of the tools in each of its prompts."""
    return [[spec.name for spec in request.tools] for request in agent.model.requests]
