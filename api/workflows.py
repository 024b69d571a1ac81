"""Graphs of agents, which run like one agent."""

from greenroom._workflow import Workflow
from greenroom.actors._runs.nodes import NodeOutcome
from greenroom.actors._workflows.granting import submit_workflow_nodes
from greenroom.actors._workflows.nodes import Classify, Node, Reduce, Repeat, Spawn, Tournament
from greenroom.actors._workflows.starting import start_workflow
from greenroom.kernel import NodeStatus
from greenroom.kernel._workflows.ranking import Priorities

__all__ = [
    "Classify",
    "Node",
    "NodeOutcome",
    "NodeStatus",
    "Priorities",
    "Reduce",
    "Repeat",
    "Spawn",
    "Tournament",
    "Workflow",
    "start_workflow",
    "submit_workflow_nodes",
]
