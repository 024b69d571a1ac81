"""Agno: one Agent, which streams only over HTTP."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agno.agent import Agent
from agno.models.base import Model
from agno.models.response import ModelResponse
from harness.workload import Session, Workload, client_options


def scripted(work: Workload):
    class Scripted(Model):
        async def ainvoke(self, messages, **kwargs):
            call = await work.model(messages[-1].content if messages[-1].role == "tool" else 0)
            if not call:
                return ModelResponse(role="assistant", content="done")
            function = {"name": "add", "arguments": json.dumps(call.arguments)}
            calls = [{"id": call.id, "type": "function", "function": function}]
            return ModelResponse(role="assistant", tool_calls=calls)

        def unused(self, *args, **kwargs):
            raise NotImplementedError

        invoke = invoke_stream = ainvoke_stream = unused
        _parse_provider_response = _parse_provider_response_delta = unused

    return Scripted(id="scripted")


def remote(url: str):
    from agno.models.openai import OpenAIChat

    return OpenAIChat(id="scripted", **client_options(url))


def build_agent(work: Workload, **options) -> Agent:
    model = remote(work.url) if work.url else scripted(work)
    return Agent(
        model=model, system_message=work.system, tools=[work.add], telemetry=False, **options
    )


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    durable = {}
    if store:
        from agno.db.sqlite import SqliteDb

        durable = {"db": SqliteDb(db_file=str(store / "log.db")), "checkpoint": "tool-batch"}
    agent = build_agent(work, **durable)

    async def session(id: str) -> str:
        work.on_cancel(lambda: Agent.cancel_run(id))
        return (await agent.arun(work.prompt, session_id=id, run_id=id)).content

    async def streamed_session(id: str) -> str:
        events = agent.arun(work.prompt, session_id=id, run_id=id, stream=True)
        return "".join([event.content or "" async for event in events])

    yield streamed_session if work.url else session
