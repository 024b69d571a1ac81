"""Measures what the runs have left behind."""

from collections import Counter
from collections.abc import Iterable

import trio
from attrs import define

from greenroom import Agent, Message, Run, Runtime
from greenroom._cli.trees import AgentPath, walk
from greenroom.events import Event, RunEnded
from greenroom.simulation._trio_internals import wait_all_tasks_blocked


@define
class CallCount:
    """The tool calls in some stored histories."""

    histories: int = 0
    calls: int = 0
    unanswered: int = 0

    def add(self, history: list[Message]) -> None:
        """Count one more history."""
        calls = Counter(call.id for message in history for call in message.calls)
        results = Counter(message.call_id or "" for message in history if message.role == "tool")
        self.histories += 1
        self.calls += calls.total()
        self.unanswered += (calls - results).total()


async def count_calls(runtime: Runtime, agent: Agent, runs: Iterable[Run]) -> CallCount:
    """Read back the history of each run's session, and of every sub-agent's beneath it."""
    count = CallCount()

    async def read_history(run: Run, path: AgentPath, event: Event) -> None:
        if isinstance(event, RunEnded):
            count.add(await runtime.session(agent, id=run.session_id).history())

    async with trio.open_nursery() as nursery:
        for run in runs:
            nursery.start_soon(walk, runtime, run, read_history)
    return count


async def count_tasks(runtime: Runtime) -> int:
    """The tasks alive in trio once all has settled, to compare with an earlier count.

    The runtime is still open, since closing it would end a leaked task and hide it. It starts
    one lasting executor for each model endpoint on first use, so those are left out.
    """
    await wait_all_tasks_blocked()
    [models] = (actor for actor in runtime.statistics().tree.children if actor.name == "models")
    return trio.lowlevel.current_statistics().tasks_living - len(models.children)
