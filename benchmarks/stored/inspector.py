"""What the inspector's views cost in a large store, and for a long and a wide session.

Each is asked for in this process, so the figures leave out the network and the browser.
"""

import httpx2

from greenroom import Agent, open_runtime
from greenroom._http.gate import Gate
from greenroom._inspector.app import inspector_app
from greenroom.simulation import Call, ScriptedModel
from stored import dormant
from stored.figures import Times, judge

SESSIONS, RUNS, CHILDREN = 100_000, 1000, 1000
REPEATS = 5
VIEWS = {
    "the newest sessions": "sessions",
    "the oldest sessions": "sessions?before=200",
    "a search that finds only the oldest": f"sessions?text={dormant.SESSION.format(0)}",
    "a state that none is in": "sessions?state=running",
    "the inbox": "approvals",
    "a waiting session": f"session?id={dormant.SESSION.format(SESSIONS // 2)}",
    f"a session of {RUNS:,} runs": "session?id=long",
}
# It loads each unfinished sub-agent, so it depends on the tree and not on the store.
WIDE = f"a tree of {CHILDREN:,} waiting sub-agents", "session?id=wide&tenant=acme"


async def add_long_and_wide(store):
    talker = Agent(ScriptedModel(["Yes."] * RUNS), name="talker")
    calls = [Call("clerk", task="Refund order 12.")] * CHILDREN
    boss = Agent(ScriptedModel([calls, "Done."]), name="boss", tools=[dormant.clerk.as_tool()])
    async with open_runtime(store=store) as runtime:
        for _ in range(RUNS):
            await runtime.session(talker, id="long").run("Well?")
        # A tenant of its own, so that the other sessions' requests are not counted.
        tenant = runtime.for_tenant("acme")
        await tenant.session(boss, id="wide").start("Refund them all.")
        for _ in range(CHILDREN):
            await tenant.approvals.next()


async def time_of(client, path):
    samples = []
    for _ in range(REPEATS):
        began = Times.now()
        response = (await client.get(f"/views/{path}")).raise_for_status()
        samples.append(Times.now() - began)
    return Times.median(samples), response


async def measure(folder):
    path = folder / "inspected.db"
    await dormant.fill(path, SESSIONS)
    await add_long_and_wide(f"sqlite:///{path}")
    print(f"The inspector, among {SESSIONS:,} waiting sessions (SQL copies of one):")
    seconds = {}
    async with open_runtime(store=f"sqlite:///{path}") as runtime:
        transport = httpx2.ASGITransport(inspector_app(lambda: runtime, Gate()))
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
            for name, view in (*VIEWS.items(), WIDE):
                took, response = await time_of(client, view)
                seconds[name] = took.wall
                line = f"  {name}: {took}, {len(response.content) / 1000:,.0f} kB"
                if stamp := response.json()["stamp"]:
                    line += f"; unchanged, {(await time_of(client, f'{view}&seen={stamp}'))[0]}"
                print(line)
    return judge("seconds for the slowest but that tree", max(map(seconds.get, VIEWS)), at_most=1)
