"""Features that bring in other agents."""

from greenroom._agent import Agent
from greenroom.actors._agents.offers import Handoff
from greenroom.actors._workflows.starting import start_workflow
from greenroom.simulation._models import Call
from greenroom.simulation._trees import graphs
from greenroom.simulation._trees.sketch import Sketch


def child_of(sketch: Sketch) -> Agent:
    """An agent one level down, with a name that is new to `sketch`."""
    return sketch.grow(f"{sketch.name}_{len(sketch.tools)}", sketch.depth - 1).agent()


def sub_agent_on_terms(sketch: Sketch) -> None:
    """One with a role, filters and a policy for its failure."""
    if sketch.depth:
        child = child_of(sketch)
        call = Call(child.name, task="Do your part.")
        sketch.add(child.as_tool(**graphs.random_terms(sketch)), call)
        sketch.passages.append([[call, sketch.pick(*sketch.calls)]])


def handoffs(sketch: Sketch) -> None:
    """A colleague, who may hand the conversation back."""
    if sketch.name.endswith("_mate"):
        return
    mate = sketch.grow(f"{sketch.name}_mate", max(0, sketch.depth - 1))
    _offer(mate, sketch.name, sketch.name)
    _offer(sketch, mate.agent(runs=2), mate.name)


def _offer(sketch: Sketch, to: Agent | str, name: str) -> None:
    sketch.options["handoffs"] = [Handoff(to, history=sketch.pick("all", "text", "task"))]
    call = Call(f"transfer_to_{name}", reason="Over to you.")
    sketch.calls.append(call)
    sketch.passages.append([call])


def workflow(sketch: Sketch) -> None:
    """A graph as a tool."""
    if sketch.depth:
        flow = graphs.random_workflow(sketch)
        call = Call(flow.name, task="Do your part.")
        sketch.add(flow.as_tool(**sketch.pick({}, {}, graphs.random_terms(sketch))), call)
        sketch.passages.append([call])


def own_workflow(sketch: Sketch) -> None:
    """The tool with which its model writes a graph."""
    if sketch.depth:
        hand = sketch.grow(f"{sketch.name}_hand", 0).agent()
        call = Call("start_workflow", task="Go.", nodes=graphs.written_nodes(sketch, hand.name))
        sketch.add(start_workflow([hand], max_nodes=sketch.pick(100, 3)), call)
        sketch.passages.append([call])
