"""Agents with loop settings, and ways to see what they were told.

As a program it signals a session of a store: `steering.py STORE SESSION URGENCY TEXT`.
"""

import re
import sys

import trio
import trio.testing

from greenroom import Agent, open_runtime
from greenroom.events import Observed
from greenroom.simulation import ScriptedModel


def steered(*script, latency=0, name="agent", **options):
    """An agent with a scripted model, which is its `.model`."""
    return Agent(ScriptedModel(script, latency=latency), name=name, **options)


def state_of(request):
    """The state turn of a prompt."""
    return request.messages[-1].text if request.messages[-1].code == "state" else ""


def news(agent):
    """The signals in each prompt that its model was given."""
    states = map(state_of, agent.model.requests)
    return [re.findall(r"^Signal.*?\): (.*)", state, re.MULTILINE) for state in states]


async def observed(run, kind):
    """A run's observations of one class, once it has ended."""
    seen = [event.observation async for event in run.events() if isinstance(event, Observed)]
    return [each for each in seen if isinstance(each, kind)]


async def until(run, kind):
    """Wait for an observation of this class."""
    async for event in run.events():
        if isinstance(event, Observed) and isinstance(event.observation, kind):
            return
    raise AssertionError(f"The run ended without {kind.__name__}.")


async def unloaded(runtime):
    while runtime.statistics().runs:
        await trio.testing.wait_all_tasks_blocked(0.001)


async def _signal(store, session_id, urgency, text):
    async with open_runtime(store=store) as runtime:
        await runtime.session(steered(), id=session_id).signal(text, urgency=urgency)


if __name__ == "__main__":
    trio.run(_signal, *sys.argv[1:])
