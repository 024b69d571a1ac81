"""Random workflows."""

from typing import Any

import trio

from greenroom._agent import Agent
from greenroom._workflow import Workflow
from greenroom.actors._workflows.granting import submit_workflow_nodes
from greenroom.actors._workflows.nodes import Classify, Node, Reduce, Repeat, Spawn, Tournament
from greenroom.kernel import Limits
from greenroom.simulation._models import Call, ScriptedModel
from greenroom.simulation._trees.governance import random_policy
from greenroom.simulation._trees.sketch import Sketch

_POLICIES = ("all_success", "accept_partial", "all_terminal", "optional")


def random_terms(sketch: Sketch) -> dict[str, Any]:
    """Options that a sub-agent and a node share. A worktree would need real files."""
    terms = {
        "role": sketch.pick("custom", "custom", "explore", "plan", "verify"),
        "inherits": sketch.pick("none", "system_only", "full"),
        "allowed_tools": sketch.pick(None, None, None, ("*ly", "gated*", "root_*")),
        "allowed_kinds": sketch.pick(None, None, None, ("tool",), ("agent", "memory")),
        "on_failure": sketch.pick("result", "retry", "propagate"),
        "retries": sketch.pick(1, 2),
    }
    return {name: value for name, value in terms.items() if value is not None}


def written_nodes(sketch: Sketch, agent: str) -> list[dict[str, Any]]:
    """A graph as a model would write it, which may name a node that is not there."""
    nodes = [
        {"name": "one", "agent": agent, "task": "Do {item}.", "over": ["this", "that"]},
        {"name": "two", "agent": agent, "depends_on": [sketch.pick("one", "one", "none")]},
    ]
    return nodes[: sketch.pick(1, 2)]


def random_workflow(sketch: Sketch) -> Workflow:
    """One of up to four nodes of any kinds, each of which may wait for any before it."""
    name = f"{sketch.name}_flow"
    worker, names = _worker(sketch, name), list("abcd"[: sketch.pick(1, 2, 3, 3, 4)])
    # The last comes first, so that a classifier knows which nodes can wait for it.
    nodes: list[Node] = []
    choosable: list[str] = []
    while names:
        node, policy = names.pop(), sketch.pick(*_POLICIES)
        needs = {"depends_on": sketch.some(names, 2), "dep_policy": policy}
        nodes.insert(0, _node(sketch, node, worker, needs, choosable))
        choosable += [node] if policy != "optional" else []
    limits = Limits(
        model_calls=sketch.rarely(0, 10),
        tokens=sketch.rarely(0, 1500),
        seconds=sketch.rarely(0, 10),
        sub_agents=sketch.rarely(0, 4),
    )
    return Workflow(
        name,
        nodes,
        concurrency=sketch.pick(100, 1, 2),
        max_nodes=sketch.pick(100, 100, len(nodes) + 2, len(nodes)),
        limits=limits,
        policy=random_policy(sketch) if sketch.rarely(1, 1) else None,
    )


def _worker(sketch: Sketch, flow: str) -> Agent:
    worker = sketch.grow(f"{flow}_worker", 0)
    if sketch.pick(False, True):
        hand = sketch.grow(f"{flow}_hand", 0).agent()
        call = Call("submit_workflow_nodes", nodes=written_nodes(sketch, hand.name))
        worker.tools[call.name] = submit_workflow_nodes([hand])
        worker.opening.append(call)
    return worker.agent()


def _node(
    sketch: Sketch, name: str, worker: Agent, needs: dict[str, Any], later: list[str]
) -> Node:
    kinds = ["spawn", "fan_out", "loop", "loop", "tournament", "tournament", "reduce"]
    kind = sketch.pick(*kinds, *["classify"] * (4 if later else 0))
    if kind == "reduce":
        return Reduce(name, sketch.pick(_count, _count_slowly, _miscount), **needs)
    options = needs | sketch.pick({}, random_terms(sketch), {"trust": "quarantined"})
    if kind == "loop":
        until = sketch.pick(None, "DONE", _is_done)
        return Repeat(name, worker, "Better {previous}.", max_iters=2, until=until, **options)
    if kind == "classify":
        branches = {"left": [sketch.pick(*later)], "right": sketch.some(later, 1)}
        return Classify(name, _chooser(sketch), "Which way?", branches=branches, **options)
    if kind == "tournament":
        entries: dict[str, Any] = sketch.pick(
            {"over": ["x", "y", "z"]}, {"entrants": ["Try.", "Try too."], "entrant": worker}
        )
        return Tournament(name, _chooser(sketch), "The better one.", **entries, **options)
    return Spawn(name, worker, "Go.", over=["x", "y"] if kind == "fan_out" else None, **options)


def _chooser(sketch: Sketch) -> Agent:
    choice = sketch.pick("left", "right", "right", "I cannot say.")
    return Agent(ScriptedModel([choice], latency=sketch.pick(0, 1)), name="chooser")


def _is_done(output: str) -> bool:
    return "all" in output


def _count(**outputs: object) -> int:
    return len(outputs)


async def _count_slowly(**outputs: object) -> int:
    await trio.sleep(1)
    return len(outputs)


def _miscount(**outputs: object) -> int:
    raise ValueError("That does not add up.")
