"""Greenroom: one Agent and one runtime, with default settings but for the limit on turns."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from harness.workload import Session, Workload

from greenroom import Agent, Limits, open_runtime
from greenroom.simulation import Call, FunctionModel


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    async def reply(request):
        last = request.messages[-1]
        call = await work.model(last.text if last.role == "tool" else 0)
        return Call("add", **call.arguments) if call else "done"

    agent = Agent(
        FunctionModel(reply),
        instructions=work.system,
        tools=[work.add],
        limits=Limits(turns=work.limit),
    )
    async with open_runtime(store=f"sqlite:///{store / 'log.db'}" if store else None) as runtime:

        async def session(id: str) -> str:
            return (await runtime.session(agent, id=id).run(work.prompt)).output

        yield session
