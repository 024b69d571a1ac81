"""Small agents and tools for tests of the runtime, and ways to judge it from outside."""

import trio

from greenroom import Agent, Limits, tool
from greenroom.simulation import Call, FunctionModel, ScriptedModel


def scripted(*script, name="agent", tools=(), limits=Limits(), **options):
    """An agent with a scripted model, which is its `.model`."""
    return Agent(ScriptedModel(script, **options), name=name, tools=tools, limits=limits)


def looping(name="looper", *, limits=Limits(), latency=1):
    """An agent whose model calls a tool whenever it is offered one."""

    async def reply(request):
        await trio.sleep(latency)
        return Call("add", a=1, b=1) if request.tools else "I ran out."

    return Agent(FunctionModel(reply), name=name, tools=[add], limits=limits)


def above(child, name="parent", *, copies=1, limits=Limits()):
    """An agent that gives `child` a task, `copies` times at once, and then says so."""
    calls = [Call(child.name, task=f"task {number}") for number in range(copies)]
    return scripted(calls, f"{name} done", name=name, tools=[child.as_tool()], limits=limits)


async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def nap(seconds: float) -> str:
    """Sleep."""
    await trio.sleep(seconds)
    return f"slept {seconds:g}"


class Gate:
    """A tool, `wait`, that returns once the gate is opened and takes `cleanup` seconds to leave."""

    def __init__(self, *, cleanup=0):
        self.entries = 0
        self.inside = 0
        self._opened = trio.Event()
        self._changed = trio.Event()
        self._cleanup = cleanup

    async def wait(self) -> str:
        """Wait at the gate."""
        self.entries += 1
        self.inside += 1
        self._changed.set()
        try:
            await self._opened.wait()
            return "through"
        finally:
            with trio.CancelScope(shield=True):
                await trio.sleep(self._cleanup)
            self.inside -= 1

    def open(self):
        self._opened.set()

    async def entered(self, times=1):
        while self.entries < times:
            self._changed = trio.Event()
            await self._changed.wait()

    def agent(self, name="waiter"):
        return scripted(Call("wait"), "done", "again", name=name, tools=[self.wait])


class Till:
    """A tool, `refund`, that needs approval. `paid` has the cents of each call that ran."""

    def __init__(self, **terms):
        self.paid = []

        @tool(approval="required", **terms)
        async def refund(cents: int) -> str:
            """Refund an order."""
            self.paid.append(cents)
            return f"refunded {cents}"

        self.refund = refund

    def agent(self, name="clerk", **options):
        script = Call("refund", cents=500), "done", "again"
        return scripted(*script, name=name, tools=[self.refund], **options)


def live_tasks():
    """Every task of this trio run."""
    tasks, unvisited = set(), [trio.lowlevel.current_root_task()]
    while unvisited:
        tasks.add(task := unvisited.pop())
        for nursery in task.child_nurseries:
            unvisited += nursery.child_tasks
    return tasks


def assert_paired(messages):
    """Each call is followed by exactly one result, in call order."""
    owed = []
    for message in messages:
        if message.role == "tool":
            assert message.call_id == owed.pop(0)
        else:
            assert not owed
            owed = [call.id for call in message.calls]
    assert not owed


async def results(session):
    """The tool messages of a session, whose history must be valid."""
    messages = await session.history()
    assert_paired(messages)
    return [message for message in messages if message.role == "tool"]


async def kinds(session):
    """How each call of a session ended."""
    return [message.result for message in await results(session)]


async def transcript(session):
    return [(message.role, message.text) for message in await session.history()]
