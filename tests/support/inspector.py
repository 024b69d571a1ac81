"""A scripted help desk, and the inspector as a client without a browser sees it."""

import json
from contextlib import asynccontextmanager
from xml.etree.ElementTree import Element

import httpx2

from greenroom import Agent, Prices, tool
from greenroom._http.gate import Gate
from greenroom._http.identity import Identity
from greenroom._inspector.app import inspector_app
from greenroom.kernel import Reply, StopReason, ToolCall
from greenroom.simulation import ScriptedModel

CALLERS = {
    "operator": Identity.operator(name="olga"),
    "acme": Identity(tenant="acme", name="ana", may_approve=True),
    "acme-reader": Identity(tenant="acme", name="rex"),
    "globex": Identity(tenant="globex", name="gil", may_approve=True),
}


def reply(text="", **calls):
    """It takes 1,000 tokens and gives 100, which at the prices of `scripted` cost 0.002."""
    made = tuple(ToolCall(name=name, arguments_json=json.dumps(a)) for name, a in calls.items())
    stop = StopReason.TOOL_CALLS if made else StopReason.END
    return Reply(text=text, calls=made, stop=stop, input_tokens=1000, output_tokens=100)


def scripted(*script, latency=0):
    return ScriptedModel(script, latency=latency, prices=Prices(input=1, output=10))


class Shop:
    """`desk` hands a refund to `clerk`, whose call needs approval."""

    def __init__(self, **terms):
        self.refunds = []

        @tool(approval="required", **terms)
        async def refund(order: int, cents: int) -> str:
            self.refunds.append((order, cents))
            return f"Refunded {cents}."

        script = reply(refund={"order": 12, "cents": 8900}), reply("It is dealt with.")
        self.clerk = Agent(scripted(*script), name="clerk", tools=[refund])
        script = reply("One moment.", clerk={"task": "Refund order 12."}), reply("All done.")
        self.desk = Agent(scripted(*script), name="desk", tools=[self.clerk.as_tool()])

    async def ask(self, runtime, id="ticket-7", agent=None):
        """Gives the run and its request."""
        run = await runtime.session(agent or self.desk, id=id).start("My teapot is broken.")
        return run, await runtime.approvals.next()


async def authenticate(request):
    return CALLERS.get(request.headers.get("authorization", "").removeprefix("Bearer "))


@asynccontextmanager
async def visiting(runtime, caller="operator"):
    app = inspector_app(lambda: runtime, Gate(authenticate))
    async with httpx2.AsyncClient(
        transport=httpx2.ASGITransport(app),
        base_url="http://localhost/",
        headers={"Authorization": f"Bearer {caller}"},
        verify=False,
        trust_env=False,
    ) as client:
        yield Visitor(client)


class Visitor:
    def __init__(self, client):
        self.client = client

    async def get(self, view, **query):
        return await self.client.get(f"views/{view}", params=query)

    async def see(self, view, **query):
        return _shown(await self.get(view, **query))

    async def follow(self, href):
        return _shown(await self.client.get(href.replace("#/", "views/")))

    async def post(self, action, **fields):
        return await self.client.post(f"actions/{action}", json=fields)

    async def do(self, action, **fields):
        response = await self.post(action, **fields)
        assert response.status_code == 200, response.text
        return response.json()["message"]


class Shown:
    """An element of a view. Things are found by class or by tag."""

    def __init__(self, element):
        self.element = element

    @property
    def text(self):
        return " | ".join(filter(None, self.element.itertext()))

    @property
    def links(self):
        return {each.text: each.element.get("href") for each in self.all("a")}

    def all(self, name):
        found = self.element.iter()
        return [Shown(each) for each in found if name in (each.tag, *each.get("class", "").split())]

    def one(self, name):
        [found] = self.all(name)
        return found

    def texts(self, name):
        return [each.text for each in self.all(name)]

    def lanes(self):
        """The timeline: what a screen reader says of each item, lane by lane."""
        return [[item.get("aria-label") for item in lane.element] for lane in self.all("lane")]


def _shown(response):
    assert response.status_code == 200, response.text
    return Shown(_element(*response.json()["tree"]))


def _element(tag, attributes, text, children):
    element = Element(tag, attributes)
    element.text = text
    element.extend(_element(*child) for child in children)
    return element
