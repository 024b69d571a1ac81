"""Floor: each session is three trio tasks (session, model, tool) joined by memory channels."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio
from harness.workload import Session, Workload


async def session(work, id, *, encode=None, structure=None, record=None):
    to_model, model_inbox = trio.open_memory_channel(1)
    to_tool, tool_inbox = trio.open_memory_channel(1)
    to_session, inbox = trio.open_memory_channel(1)

    def send(channel, message):
        channel.send_nowait((message, encode(message) if encode else None))

    async def model_actor():
        async for message, _ in model_inbox:
            call = await work.model(message["content"] if message["role"] == "tool" else 0)
            if call:
                send(
                    to_session,
                    {"role": "assistant", "id": call.id, "name": "add", "args": call.arguments},
                )
            else:
                send(to_session, {"role": "assistant", "content": "done"})

    async def tool_actor():
        async for call, _ in tool_inbox:
            args = structure(call["args"]) if structure else call["args"]
            send(to_session, {"role": "tool", "id": call["id"], "content": await work.add(**args)})

    history = [{"role": "system", "content": work.system}, {"role": "user", "content": work.prompt}]
    async with trio.open_nursery() as nursery:
        nursery.start_soon(model_actor)
        nursery.start_soon(tool_actor)
        with to_model, to_tool:
            message = history[-1]
            while message.get("content") != "done":
                send(to_tool if "args" in message else to_model, message)
                message, encoded = await inbox.receive()
                history.append(message)
                if record:
                    await record(id, len(history), encoded)
    return message["content"]


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    yield partial(session, work)
