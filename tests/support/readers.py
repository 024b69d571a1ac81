"""A scripted agent that reads a great deal, behind a model that refuses long prompts."""

from greenroom import Agent, ContextPolicy, Limits, ModelError
from greenroom.events import Observed
from greenroom.simulation import Call, FunctionModel
from support.windows import size_of

LONG = Limits(turns=10_000)


def page_of(number, size):
    return f"Page {number}: " + "é" * 10 + "lorem ipsum " * (size // 12)


async def page(number: int, size: int) -> str:
    """Read a page."""
    return page_of(number, size)


class Reader:
    """Takes its orders from `plan`, and says "done" when it has none. `window` is its real one."""

    def __init__(self, window, *, told=True, **policy):
        self.plan = []
        self.refused = 0
        self.window = window
        self.model = FunctionModel(self._reply)
        context = ContextPolicy(window=window if told else None, **policy)
        self.agent = Agent(self.model, tools=[page], limits=LONG, context=context)

    async def _reply(self, request):
        if size_of(request) > self.window:
            self.refused += 1
            raise ModelError("The prompt is too long.", kind="overflow")
        return self.plan.pop(0) if self.plan and request.tools else "done"

    async def read(self, session, *sizes, **options):
        self.plan = [Call("page", number=number, size=size) for number, size in enumerate(sizes)]
        return await session.run("Read the book.", **options)

    async def read_result(self, session, call_id, **arguments):
        """What the model is shown in answer."""
        self.plan = [Call("read_result", call_id=call_id, **arguments)]
        assert (await session.run("Look again.")).output == "done"
        return [message for message in self.prompt.messages if message.role == "tool"][-1]

    @property
    def prompt(self):
        return self.model.requests[-1]


async def observed(run, kind):
    async with run.events() as events:
        seen = [event async for event in events if isinstance(event, Observed)]
    return [event.observation for event in seen if isinstance(event.observation, kind)]
