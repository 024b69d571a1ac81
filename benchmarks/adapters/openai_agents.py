"""OpenAI Agents SDK: one Agent, which streams only over HTTP."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agents import (
    Agent,
    Model,
    ModelResponse,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    SQLiteSession,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from harness.workload import Session, Workload, client_options
from openai import AsyncOpenAI
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)


def scripted(work: Workload):
    class Scripted(Model):
        async def get_response(self, system_instructions, input, *args, **kwargs):
            call = await work.model(input[-1].get("output", 0))
            if call:
                item = ResponseFunctionToolCall(
                    type="function_call",
                    call_id=call.id,
                    name="add",
                    arguments=json.dumps(call.arguments),
                )
            else:
                text = ResponseOutputText(type="output_text", text="done", annotations=[])
                item = ResponseOutputMessage(
                    type="message", id="final", role="assistant", status="completed", content=[text]
                )
            return ModelResponse(output=[item], usage=Usage(), response_id=None)

        def stream_response(self, *args, **kwargs):
            raise NotImplementedError

    return Scripted()


def remote(url: str):
    return OpenAIChatCompletionsModel("scripted", AsyncOpenAI(**client_options(url)))


def build_agent(work: Workload) -> Agent:
    model = remote(work.url) if work.url else scripted(work)
    tools = [function_tool(work.add)]
    return Agent(name="bench", instructions=work.system, model=model, tools=tools)


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    set_tracing_disabled(True)
    agent = build_agent(work)
    config = RunConfig(tracing_disabled=True)

    async def session(id: str) -> str:
        log = SQLiteSession(id, store / "log.db") if store else None
        try:
            result = await Runner.run(
                agent, work.prompt, max_turns=work.limit, run_config=config, session=log
            )
        finally:
            if log is not None:
                log.close()
        return result.final_output

    async def streamed_session(id: str) -> str:
        result = Runner.run_streamed(agent, work.prompt, max_turns=work.limit, run_config=config)
        async for _ in result.stream_events():
            pass
        return result.final_output

    yield streamed_session if work.url else session
