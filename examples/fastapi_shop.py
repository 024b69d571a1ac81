"""A FastAPI service with an agent in it, whose tools use aiosqlite and each tenant's own database.

Run this file to see a refund that is asked for before a restart and approved after it. To keep it
up, run `uvicorn --factory fastapi_shop:create_app --timeout-graceful-shutdown 10`.
The model is a function, so this needs no key. For a real one, use "openai:gpt-5-mini".
"""

import asyncio
import socket
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiosqlite
import httpx2
import uvicorn
from fastapi import FastAPI, Request

from greenroom import Agent, Context, open_runtime, tool
from greenroom.server import Identity, Server
from greenroom.simulation import Call, FunctionModel

# A real service asks its own sign-in.
CALLERS = {
    "Bearer ana": Identity(tenant="acme", name="ana"),
    "Bearer max": Identity(tenant="acme", name="max", may_approve=True),
    "Bearer zoe": Identity(tenant="bolt", name="zoe", may_approve=True),
}
SCHEMA = """
    CREATE TABLE IF NOT EXISTS orders (number PRIMARY KEY, state);
    INSERT OR IGNORE INTO orders VALUES (12, 'shipped');
"""


async def find_order(context: Context[aiosqlite.Connection], number: int) -> str:
    """Say where an order is."""
    query = "SELECT state FROM orders WHERE number = ?"
    rows = await context.deps.execute_fetchall(query, [number])
    return f"Order {number} is {rows[0][0] if rows else 'unknown'}."


@tool(approval="required")
async def refund(context: Context[aiosqlite.Connection], number: int) -> str:
    """Refund an order."""
    await context.deps.execute("UPDATE orders SET state = 'refunded' WHERE number = ?", [number])
    return f"Order {number} is refunded by {context.tenant}."


async def reply(request):
    last = request.messages[-1]
    if last.role == "tool":
        return last.text
    return Call("refund" if "refund" in last.text.lower() else "find_order", number=12)


clerk = Agent(FunctionModel(reply), name="clerk", tools=[find_order, refund])


async def authenticate(request: Request) -> Identity | None:
    return CALLERS.get(request.headers.get("authorization"))


def create_app(folder: Path = Path()) -> FastAPI:
    agents = Server([clerk], authenticate=authenticate)
    databases = {}

    async def database_of(tenant, metadata):
        """A run that wakes after a restart gets its deps from here too."""
        return databases[tenant]

    @asynccontextmanager
    async def lifespan(app):
        async with AsyncExitStack() as stack:
            for tenant in ("acme", "bolt"):
                opening = aiosqlite.connect(
                    folder / f"{tenant}.db", isolation_level=None, timeout=120
                )
                databases[tenant] = await stack.enter_async_context(opening)
                await databases[tenant].executescript(SCHEMA)
            store = f"sqlite:///{folder / 'sessions.db'}"
            async with (
                open_runtime(store=store, agents=[clerk], deps=database_of) as runtime,
                agents.serving(runtime),
            ):
                app.state.runtime = runtime
                yield

    app = FastAPI(lifespan=lifespan)
    app.mount("/agents", agents)
    return app


@asynccontextmanager
async def under_uvicorn(app):
    """Serve on a free port for the length of the block, and give a client."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/agents/v1"
        serving = asyncio.create_task(server.serve([listener]))
        try:
            async with httpx2.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            await serving


async def main(folder):
    ana, max_, zoe = ({"Authorization": token} for token in CALLERS)
    async with under_uvicorn(create_app(folder)) as client:
        run = (await client.post("/runs", json={"prompt": "Refund it."}, headers=ana)).json()
        print(f"The run is {run['state']}, and the service restarts.")

    async with under_uvicorn(create_app(folder)) as client:
        approve = f"/approvals/{run['approval_ids'][0]}/approve"
        print("Another tenant approves:", (await client.post(approve, headers=zoe)).status_code)
        print("Its own manager approves:", (await client.post(approve, headers=max_)).status_code)
        run = (await client.get(f"/runs/{run['id']}?wait=true", headers=ana)).json()
        print(run["outcome"]["text"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
