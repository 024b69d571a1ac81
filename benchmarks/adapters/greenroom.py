"""Greenroom: one Agent and one runtime, with default settings but for the limit on turns."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from harness.workload import Session, Workload

import greenroom
from greenroom import Agent, Limits


def scripted(work: Workload):
    from greenroom.simulation import Call, FunctionModel

    async def reply(request):
        last = request.messages[-1]
        call = await work.model(last.text if last.role == "tool" else 0)
        return Call("add", **call.arguments) if call else "done"

    return FunctionModel(reply)


def remote(url: str):
    # As many streams at once as the peers' client allows.
    return greenroom.OpenAIChat("scripted", base_url=url, api_key="none", max_concurrency=1000)


def build_agent(work: Workload, model="openai:scripted") -> Agent:
    return Agent(model, instructions=work.system, tools=[work.add], limits=Limits(turns=work.limit))


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    agent = build_agent(work, remote(work.url) if work.url else scripted(work))
    url = f"sqlite:///{store / 'log.db'}" if store else None
    async with greenroom.open_runtime(store=url) as runtime:

        async def session(id: str) -> str:
            return (await runtime.session(agent, id=id).run(work.prompt)).output

        yield session
