"""AutoGen AgentChat: one AssistantAgent per session (it holds the history), no team runtime."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from autogen_agentchat.agents import AssistantAgent
from autogen_core import CancellationToken, FunctionCall
from autogen_core.models import (
    ChatCompletionClient,
    CreateResult,
    FunctionExecutionResultMessage,
    RequestUsage,
)
from autogen_core.tools import FunctionTool
from harness.workload import Session, Workload, client_options

MODEL_INFO = {
    "function_calling": True,
    "vision": False,
    "json_output": False,
    "structured_output": False,
    "family": "unknown",
}


def scripted(work: Workload):
    class Scripted(ChatCompletionClient):
        model_info = capabilities = MODEL_INFO

        async def create(self, messages, *, cancellation_token, **kwargs):
            last, result = messages[-1], 0
            if isinstance(last, FunctionExecutionResultMessage):
                result = last.content[0].content
            # Honouring the token is the model client's job, so the request is a linked future.
            call = await cancellation_token.link_future(asyncio.ensure_future(work.model(result)))
            content = "done"
            if call:
                arguments = json.dumps(call.arguments)
                content = [FunctionCall(id=call.id, name="add", arguments=arguments)]
            return CreateResult(
                finish_reason="function_calls" if call else "stop",
                content=content,
                usage=RequestUsage(0, 0),
                cached=False,
            )

        def unused(self, *args, **kwargs):
            raise NotImplementedError

        create_stream = close = count_tokens = unused
        actual_usage = total_usage = remaining_tokens = unused

    return Scripted()


def remote(url: str):
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    return OpenAIChatCompletionClient(
        model="scripted", **client_options(url), model_info=MODEL_INFO
    )


def build_tools(work: Workload) -> list[FunctionTool]:
    return [FunctionTool(work.add, description=work.add.__doc__)]


def build_agent(work: Workload, name="bench", model=None, tools=None) -> AssistantAgent:
    return AssistantAgent(
        name,
        model or scripted(work),
        tools=tools or build_tools(work),
        system_message=work.system,
        max_tool_iterations=work.limit,
        model_client_stream=bool(work.url),
    )


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    model, tools = remote(work.url) if work.url else scripted(work), build_tools(work)

    async def session(id: str) -> str:
        agent, token = build_agent(work, id, model, tools), CancellationToken()
        work.on_cancel(token.cancel)
        return (await agent.run(task=work.prompt, cancellation_token=token)).messages[-1].content

    yield session
