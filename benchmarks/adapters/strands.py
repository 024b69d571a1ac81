"""Strands Agents: one Agent per session (it holds the history)."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from harness.workload import Session, Workload
from strands import Agent, tool
from strands.agent.conversation_manager import NullConversationManager
from strands.models.model import Model
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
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

    model, tools = Scripted(), [tool(work.add)]
    storage = LocalFileStorage(str(store)) if store else None

    async def session(id: str) -> str:
        agent = Agent(
            model=model,
            tools=tools,
            system_prompt=work.system,
            callback_handler=None,
            conversation_manager=NullConversationManager(),
            session_manager=SnapshotSessionManager(id, storage=storage, save_latest_on="message")
            if store
            else None,
        )
        work.on_cancel(agent.cancel)
        return str(await agent.invoke_async(work.prompt)).strip()

    yield session
