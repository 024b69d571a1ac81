"""The tool with which a node's agent adds nodes, and what models are told about nodes."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from attrs import evolve, frozen

from greenroom.actors._agents.definition import Definition, checked_agent
from greenroom.actors._agents.reach import team_of
from greenroom.actors._builtins.backstage import backstage_of
from greenroom.actors._workflows.naming import agents_by_name
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool, tool
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.terms import Annotations
from greenroom.kernel import SubmitWorkflowNodes
from greenroom.kernel._workflows.documents import read_submission
from greenroom.kernel._workflows.graph import check_size
from greenroom.kernel._workflows.nodes import DepPolicy, NodeKind


@frozen(eq=False)
class _Submitter:
    agents: Mapping[str, Definition]

    async def __call__(self, context: Context[None], nodes: list[dict[str, Any]]) -> str:
        backstage = backstage_of(context)
        parent = backstage.run.parent
        if parent is None or (plan := parent.role.plan) is None:
            raise ToolError("This run is not a node of a workflow.", nothing_happened=True)
        arguments_json = msgspec.json.encode({"nodes": nodes}).decode()
        try:
            check_size(len(nodes), plan.graph.max_nodes)
            read_submission(arguments_json, self.agents)
        except ValueError as error:
            raise ToolError(f"No node was added. {error}", nothing_happened=True) from None
        backstage.command = SubmitWorkflowNodes(arguments_json=arguments_json)
        return "The nodes will run once you have given your final reply."


def submit_workflow_nodes(agents: Iterable[Definition]) -> Tool:
    """A tool with which the agent of a node adds nodes, which may run only these `agents`.

    They start when it has finished, on its own terms, and what waits for it waits for them too.
    """
    granted = granted_by_name(agents)
    made = tool(
        _Submitter(granted),
        name="submit_workflow_nodes",
        description="Add nodes to the workflow. They run after you, and can name only one another.",
        repeatable=True,
        annotations=Annotations(read_only=True),
    )
    return evolve(made, spec=evolve(made.spec, schema_json=schema_for(granted)))


def agents_granted_to(agent: Definition) -> list[Definition]:
    """Those that it, or an agent that it hands off to, may submit nodes for."""
    offers = (offer for member in team_of(agent).values() for offer in member.tools)
    functions = (offer.function for offer in offers if isinstance(offer, Tool))
    return [each for f in functions if isinstance(f, _Submitter) for each in f.agents.values()]


def granted_by_name(agents: Iterable[Definition]) -> dict[str, Definition]:
    """The agents that a host grants to a model."""
    if not isinstance(agents, Iterable) or not (listed := list(map(checked_agent, agents))):
        raise TypeError("Give a list of the agents that the nodes may run, as in [researcher].")
    return agents_by_name(listed)


def schema_for(agents: Iterable[str], **others: object) -> str:
    """The JSON Schema of arguments that have `nodes`, and these `others`."""
    text, agent = {"type": "string"}, {"type": "string", "enum": list(agents)}
    texts = {"type": "array", "items": text}
    kinds = [kind for kind in NodeKind if kind is not NodeKind.REDUCE]
    parts: dict[str, tuple[Mapping[str, object], str]] = {
        "name": (text, "Letters, digits and underscores."),
        "agent": (agent, "Who does it."),
        "task": (text, "{input} and {name_of_a_node} stand for the input and that node's output."),
        "kind": (text | {"enum": kinds}, "By default spawn, which runs the agent once."),
        "depends_on": (texts, "Nodes to wait for. Their outputs are added to the task."),
        "dep_policy": (text | {"enum": list(DepPolicy)}, "By default all_success."),
        "over": (
            {"anyOf": [text, texts]},
            "A list, or the node that gives one. A spawn runs once for each {item}; a tournament "
            "has its agent judge them by its task.",
        ),
        "max_iters": ({"type": "integer"}, "For a loop, whose task may use {previous}."),
        "until": (text, "The last line with which a reply ends a loop."),
        "branches": (
            {"type": "object", "additionalProperties": texts},
            "For classify: each label, and the nodes that run only if it is chosen.",
        ),
        "entrants": (texts, "For a tournament without over: the tasks of two or more entries."),
        "entrant": (agent, "Who writes those entries."),
    }
    node = {
        "type": "object",
        "properties": {key: {**kind, "description": words} for key, (kind, words) in parts.items()},
        "required": ["name", "agent"],
    }
    properties = {**others, "nodes": {"type": "array", "items": node}}
    schema = {"type": "object", "properties": properties, "required": ["nodes"]}
    return msgspec.json.encode(schema).decode()
