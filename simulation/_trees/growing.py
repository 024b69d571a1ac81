"""Grows a tree. Each has a few features, since a run with few goes deeper than a mix of all."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from greenroom._agent import Agent
from greenroom.simulation._models import Call
from greenroom.simulation._trees import conduct, context, governance, teams
from greenroom.simulation._trees.sketch import Sketch
from greenroom.simulation._trees.stock import stock_calls

_RUNS_SCRIPTED = 3

# Those that name an agent's tools come after those that add some.
_FEATURES: tuple[Callable[[Sketch], None], ...] = (
    teams.sub_agent_on_terms,
    teams.handoffs,
    teams.workflow,
    teams.own_workflow,
    context.small_window,
    context.summarizer,
    context.knowledge,
    context.plan,
    context.memory,
    conduct.criteria,
    conduct.cut_offs,
    conduct.interrupts,
    conduct.rounds,
    conduct.fuse,
    conduct.entropy,
    conduct.signal_policy,
    conduct.milestones,
    governance.quotas,
    governance.unmounted_tool,
    governance.skills,
    governance.policy,
)


def random_agent(
    random: Random, *, depth: int = 2, calls: Sequence[tuple[Callable[..., Any], Call]] = ()
) -> Agent:
    """An agent with up to `depth` levels of sub-agents, each with a script and random options.

    `calls` are tools of your own to mix in, each with a call: `(refund, Call("refund", n=1))`.
    Some of the stock tools need approval, have idempotency keys, cost credits or return requests.
    A tree uses a random few of the options of `Agent`, and may have handoffs and workflows.
    """
    possible = [*stock_calls(), *calls]
    features = set(random.sample(_FEATURES, random.choice([0, 2, 4, 4, 7, 12])))

    def grow(name: str, depth: int) -> Sketch:
        sketch = Sketch(random, name, depth, grow)
        for function, call in random.sample(possible, random.randint(1, 4)):
            sketch.add(function, call)
        for _ in range(random.randint(0, 2) if depth else 0):
            child = teams.child_of(sketch)
            sketch.add(child.as_tool(), Call(child.name, task="Do your part."))
        _limit(sketch)
        for feature in _FEATURES:
            if feature in features and random.randint(0, 2):
                feature(sketch)
        return sketch

    return grow("root", depth).agent(_RUNS_SCRIPTED)


def _limit(sketch: Sketch) -> None:
    credits = sketch.pick(None, None, None, 0, 3, 7)
    sketch.limits.update(
        spend=None if credits is None else {"credits": credits},
        turns=sketch.rarely(0, 3),
        seconds=sketch.rarely(0, 20),
        tokens=sketch.rarely(0, 1500),
        model_calls=sketch.rarely(0, 10),
        tool_calls=sketch.rarely(0, 6),
        depth=sketch.rarely(0, 1),
    )
