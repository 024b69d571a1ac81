"""Follows the events of a run together with those of its sub-agents, at every depth."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeAlias

import trio
from attrs import Factory, frozen

from greenroom import Run, RunNotFound, Runtime
from greenroom.events import ChildRequested, Event, ToolFinished

AgentPath: TypeAlias = tuple[str, ...]
Visitor: TypeAlias = Callable[[Run, AgentPath, Event], Awaitable[None]]


@frozen
class _Child:
    run_id: str
    answered: trio.Event = Factory(trio.Event)
    walked: trio.Event = Factory(trio.Event)


async def walk(runtime: Runtime, run: Run, visit: Visitor, above: AgentPath = ()) -> None:
    """Await `visit(run, path, event)` for each event of the tree, stored or live, to its end.

    A sub-agent's events come before the result that its parent gets. Those of sub-agents that
    work side by side are visited concurrently.
    """
    path = (*above, run.agent)
    children: dict[str, _Child] = {}

    async def walk_child(child: _Child) -> None:
        if started := await _wait_started(runtime, child):
            await walk(runtime, started, visit, path)
        child.walked.set()

    async with trio.open_nursery() as nursery:
        async for event in run.events():
            if isinstance(event, ChildRequested):
                if earlier_try := children.get(event.call_id):
                    earlier_try.answered.set()
                children[event.call_id] = _Child(event.child_id)
                nursery.start_soon(walk_child, children[event.call_id])
            elif isinstance(event, ToolFinished) and (child := children.pop(event.call_id, None)):
                child.answered.set()
                await child.walked.wait()
            await visit(run, path, event)
        for child in children.values():
            child.answered.set()


async def _wait_started(runtime: Runtime, child: _Child) -> Run | None:
    """A child may never start. One that a crash kept from starting is found once it has ended."""
    with suppress(RunNotFound):
        return await runtime.get_run(child.run_id)
    await child.answered.wait()
    with suppress(RunNotFound):
        return await runtime.get_run(child.run_id)
    return None
