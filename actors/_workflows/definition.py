"""A workflow as a frozen definition: an agent with a plan in place of a model."""

from typing import Any, Self

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.offers import SubAgent
from greenroom.actors._agents.plans import WorkflowOutput
from greenroom.actors._workflows.naming import Agents, Functions
from greenroom.actors._workflows.planning import plan_of
from greenroom.kernel import ToolSpec
from greenroom.kernel._values.children import PLAIN_TERMS, ChildTerms
from greenroom.kernel._workflows.graph import Graph


class WorkflowDefinition(Definition[Any]):
    """Its `tools` are the agents that its nodes may run."""

    __slots__ = ()

    def _define(self, graph: Graph, agents: Agents, functions: Functions, **options: Any) -> None:
        plan, everyone = plan_of(graph, agents, functions)
        remote = {n.agent: n.terms for n in graph.nodes if n.terms.isolation == "remote"}
        offers = [
            SubAgent(agent, _spec(key, remote.get(key, PLAIN_TERMS)))
            for key, agent in everyone.items()
        ]
        Definition.__init__(self, (), tools=offers, output_type=WorkflowOutput(plan), **options)

    @classmethod
    def _of(cls, graph: Graph, agents: Agents, functions: Functions, **options: Any) -> Self:
        workflow = cls.__new__(cls)
        workflow._define(graph, agents, functions, **options)
        return workflow


def _spec(key: str, terms: ChildTerms) -> ToolSpec:
    """No model is offered it. As it is `meta`, a filter binds the agent's tools, not the node."""
    return ToolSpec(name=key, sub_agent=True, meta=True, child=terms)
