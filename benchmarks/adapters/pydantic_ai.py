"""Pydantic AI: one Agent; durable runs are DBOS workflows on SQLite."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from harness.workload import Session, Workload, client_options
from pydantic_ai import Agent, CancellationToken, UsageLimits
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models import Model


def scripted(work: Workload):
    class Scripted(Model):  # not FunctionModel, which estimates tokens over the whole history
        model_name = system = "scripted"

        async def request(self, messages, model_settings, model_request_parameters):
            self.prepare_request(model_settings, model_request_parameters)
            last = messages[-1].parts[-1]
            call = await work.model(last.content if isinstance(last, ToolReturnPart) else 0)
            part = ToolCallPart("add", call.arguments, call.id) if call else TextPart("done")
            return ModelResponse(parts=[part])

    return Scripted()


def remote(url: str):
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel(
        "scripted", provider=OpenAIProvider(openai_client=AsyncOpenAI(**client_options(url)))
    )


def build_agent(work: Workload) -> Agent:
    model = remote(work.url) if work.url else scripted(work)
    return Agent(model, name="bench", instructions=work.system, tools=[work.add])


async def drain(context, events) -> None:
    async for _ in events:
        pass


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    limits = UsageLimits(request_limit=None)

    if store is None:
        agent = build_agent(work)

        async def session(id: str) -> str:
            token = CancellationToken()
            work.on_cancel(token.cancel)
            return (
                await agent.run(work.prompt, usage_limits=limits, cancellation_token=token)
            ).output

        async def streamed_session(id: str) -> str:
            result = await agent.run(work.prompt, usage_limits=limits, event_stream_handler=drain)
            return result.output

        yield streamed_session if work.url else session
        return

    from dbos import DBOS, SetWorkflowID
    from pydantic_ai.durable_exec.dbos import DBOSDurability

    url = f"sqlite:///{store / 'log.db'}"
    DBOS(
        config={
            "name": "bench",
            "system_database_url": url,
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    tools = [DBOS.step()(work.add)]
    agent = Agent(
        scripted(work),
        name="bench",
        instructions=work.system,
        tools=tools,
        capabilities=[DBOSDurability()],
    )

    @DBOS.workflow()
    async def workflow() -> str:
        return (await agent.run(work.prompt, usage_limits=limits)).output

    async def durable_session(id: str) -> str:
        with SetWorkflowID(id):
            return await workflow()

    DBOS.launch()
    try:
        yield durable_session
    finally:
        DBOS.destroy()
