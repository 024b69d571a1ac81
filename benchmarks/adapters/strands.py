"""Strands Agents: one Agent per session (it holds the history)."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from harness.workload import Session, Workload, client_options
from strands import Agent, tool
from strands.agent.conversation_manager import NullConversationManager
from strands.models.model import Model


def scripted(work: Workload):
    class Scripted(Model):
        async def stream(self, messages, *args, **kwargs):
            result = messages[-1]["content"][0].get("toolResult")
            call = await work.model(result["content"][0]["text"] if result else 0)
            yield {"messageStart": {"role": "assistant"}}
            if call:
                yield {
                    "contentBlockStart": {
                        "start": {"toolUse": {"toolUseId": call.id, "name": "add"}}
                    }
                }
                yield {
                    "contentBlockDelta": {
                        "delta": {"toolUse": {"input": json.dumps(call.arguments)}}
                    }
                }
            else:
                yield {"contentBlockDelta": {"delta": {"text": "done"}}}
            yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "tool_use" if call else "end_turn"}}

        def get_config(self):
            return {}

        def unused(self, *args, **kwargs):
            raise NotImplementedError

        update_config = structured_output = unused

    return Scripted()


def remote(url: str):
    from openai import AsyncOpenAI
    from strands.models.openai import OpenAIModel

    # Left to itself, it makes a new client for each request.
    return OpenAIModel(client=AsyncOpenAI(**client_options(url)), model_id="scripted")


def build_agent(work: Workload, model=None, tools=None, session_manager=None) -> Agent:
    return Agent(
        model=model or scripted(work),
        tools=tools or [tool(work.add)],
        system_prompt=work.system,
        callback_handler=None,
        conversation_manager=NullConversationManager(),
        session_manager=session_manager,
    )


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    from strands.session import SnapshotSessionManager
    from strands.storage import LocalFileStorage

    model, tools = remote(work.url) if work.url else scripted(work), [tool(work.add)]
    storage = LocalFileStorage(str(store)) if store else None

    async def session(id: str) -> str:
        manager = storage and SnapshotSessionManager(id, storage=storage, save_latest_on="message")
        agent = build_agent(work, model, tools, manager)
        work.on_cancel(agent.cancel)
        return str(await agent.invoke_async(work.prompt)).strip()

    yield session
