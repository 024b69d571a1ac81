"""DeepStrike: one RuntimeRunner per session. Its journal is always on, in memory by default."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from deepstrike import tool
from deepstrike.providers.stream import TextDelta, ToolCallEvent
from deepstrike.runtime import (
    FileSessionLog,
    InMemorySessionLog,
    LocalExecutionPlane,
    RuntimeOptions,
    RuntimeRunner,
    collect_text,
)
from harness.workload import Session, Workload


def scripted(work: Workload):
    class Scripted:
        async def stream(self, context, tools, extensions=None, state=None):
            last = context.turns[-1]
            call = await work.model(last.content_parts[0].output if last.role == "tool" else 0)
            yield (
                ToolCallEvent(id=call.id, name="add", arguments=call.arguments)
                if call
                else TextDelta(delta="done")
            )

    return Scripted()


def build_options(work: Workload, store: Path | None) -> RuntimeOptions:
    plane = LocalExecutionPlane()
    plane.register(tool(work.add))
    return RuntimeOptions(
        provider=scripted(work),
        session_log=FileSessionLog(store) if store else InMemorySessionLog(),
        execution_plane=plane,
        baseline_tool_ids=["add"],
        system_prompt=work.system,
        max_turns=work.limit,
        max_tokens=1_000_000,  # no compaction: every peer keeps the whole history
    )


def build_agent(work: Workload) -> RuntimeRunner:
    return RuntimeRunner(build_options(work, None))


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    options = build_options(work, store)

    async def session(id: str) -> str:
        runner = RuntimeRunner(options)
        work.on_cancel(runner.interrupt)
        return await collect_text(runner.run(goal=work.prompt, session_id=id))

    yield session
