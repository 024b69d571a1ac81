import pytest
import trio

from greenroom import Agent, open_runtime, tool
from greenroom.effects import Idempotency, InDoubt
from greenroom.simulation import Call, ScriptedModel
from support import exports


class Desk:
    """A desk whose clerk charges, which ends in doubt, and then ships and refunds side by side.

    Shipping hangs, and the refund needs approval. `log` has the calls that began.
    """

    def __init__(self):
        self.log = []
        self.shipping = trio.Event()

        @tool(idempotency=Idempotency(lambda order: order))
        async def charge(order: int) -> str:
            self.log.append("charge")
            raise InDoubt("The bank hung up.")

        async def ship() -> str:
            self.log.append("ship")
            self.shipping.set()
            await trio.sleep_forever()

        @tool(approval="required")
        async def refund(cents: int) -> str:
            self.log.append(f"refund {cents}")
            return "refunded"

        both = [Call("ship"), Call("refund", cents=5), Call("charge", order="bad")]
        script = ScriptedModel([Call("charge", order=12), both, "clerk done"])
        clerk = Agent(script, name="clerk", tools=[charge, ship, refund])
        script = ScriptedModel(["Grüß Gott", Call("clerk", task="order 12"), "desk done", "more"])
        self.agent = Agent(script, name="desk", tools=[clerk.as_tool()])

    async def get_under_way(self, runtime, id="ticket"):
        session = runtime.session(self.agent, id=id)
        await session.run("Hello", key="first", metadata={"shop": "北"})
        run = await session.start("Order 12")
        request = await runtime.approvals.next()
        await self.shipping.wait()
        return session, run, request


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
async def midway():
    """The lines of a desk that is under way, of the tenant acme."""
    async with open_runtime() as runtime:
        session, _, _ = await Desk().get_under_way(runtime.for_tenant("acme"))
        return [line async for line in session.export()]


@pytest.fixture
def forge():
    return exports.forge


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def anywhere(request):
    return None if request.param == "memory" else request.getfixturevalue(request.param)
