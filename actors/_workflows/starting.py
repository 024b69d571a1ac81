"""The tool with which a model starts a workflow of its own."""

from collections.abc import Iterable

from attrs import evolve

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.offers import SubAgent
from greenroom.actors._workflows.definition import WorkflowDefinition
from greenroom.actors._workflows.granting import granted_by_name, schema_for
from greenroom.kernel import Limits
from greenroom.kernel._workflows.graph import Graph


def start_workflow(
    agents: Iterable[Definition],
    *,
    max_nodes: int = 100,
    concurrency: int = 100,
    limits: Limits = Limits(),
) -> SubAgent:
    """A tool that takes nodes, which may run only these `agents`, and runs them as a child."""
    granted = granted_by_name(agents)
    graph = Graph(max_nodes=max_nodes, concurrency=concurrency)
    workflow = WorkflowDefinition._of(graph, granted, {}, name="workflow", limits=limits)
    offer = workflow.as_tool(
        name="start_workflow",
        description=f"Run a graph of up to {max_nodes} nodes and items, side by side where they "
        "can be, and get the outputs of the nodes that nothing depends on.",
    )
    task = {"type": "string", "description": "What {input} stands for."}
    return evolve(offer, spec=evolve(offer.spec, schema_json=schema_for(granted, task=task)))
