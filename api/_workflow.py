"""A workflow that can also run by itself."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from greenroom._agent import Runnable
from greenroom.actors._agents.definition import Definition
from greenroom.actors._workflows import files, mermaid, naming
from greenroom.actors._workflows.definition import WorkflowDefinition
from greenroom.actors._workflows.nodes import Node
from greenroom.actors._workflows.planning import with_names
from greenroom.effects._documents import StrPath, errors_in
from greenroom.effects._harness.settings import Harness
from greenroom.effects._hooks import Hooks
from greenroom.kernel import Limits, Policy
from greenroom.kernel._workflows.graph import Graph
from greenroom.kernel._workflows.nodes import MAX_NODES
from greenroom.kernel._workflows.ranking import Priorities


class Workflow(WorkflowDefinition, Runnable[Any]):
    """A graph of nodes, which is used like an agent and has no model of its own.

    A cycle, or a name that matches nothing, is a ValueError here.

    Args:
        output: The node whose output is the workflow's. By default that is the one that nothing
            depends on; if there are several, it is a dict of theirs by name.
        concurrency: How many agents and functions may run at once.
        max_nodes: The quota for nodes, items, entrants and rounds of loops, whoever added them.
        priorities: Which go first when more are ready than may run.
        limits: What each run may spend, with all its nodes.
        hooks: Like `harness` and `policy`, those on tools bind the agents of all its nodes.
    """

    __slots__ = ()

    def __init__(
        self,
        name: str,
        nodes: Iterable[Node],
        *,
        output: str | None = None,
        concurrency: int = 100,
        max_nodes: int = MAX_NODES,
        priorities: Priorities = Priorities(),
        limits: Limits = Limits(),
        hooks: Hooks | Iterable[Hooks] = (),
        harness: Harness | None = None,
        policy: Policy | None = None,
    ) -> None:
        listed = list(nodes) if isinstance(nodes, Iterable) else [nodes]
        if not all(isinstance(node, Node) for node in listed):
            raise TypeError('Give a name and a list of nodes, as in [Spawn("draft", writer)].')
        if not listed:
            raise ValueError("There are no nodes. Give at least one.")
        named, agents, functions = with_names(listed)
        graph = Graph(
            nodes=tuple(named),
            output=output,
            concurrency=concurrency,
            max_nodes=max_nodes,
            priorities=priorities,
        )
        self._define(
            graph,
            agents,
            functions,
            name=name,
            limits=limits,
            hooks=hooks,
            harness=harness,
            policy=policy,
        )

    @classmethod
    def load(
        cls,
        path: StrPath,
        *,
        agents: Iterable[Definition] | Mapping[str, Definition] = (),
        reducers: Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]] = (),
        hooks: Hooks | Iterable[Hooks] = (),
        harness: Harness | None = None,
        policy: Policy | None = None,
    ) -> Self:
        """The workflow in a JSON, YAML or TOML file, whose nodes name these agents and reducers.

        Raises OSError, or a ValueError that names the file and the node.
        """
        file, functions = Path(path), naming.functions_by_name(reducers)
        found = files.read_workflow(file, naming.agents_by_name(agents), functions)
        with errors_in(file):
            return cls._of(
                found.graph,
                found.agents,
                functions,
                name=found.name,
                limits=found.limits,
                hooks=hooks,
                harness=harness,
                policy=policy,
            )

    def mermaid(self) -> str:
        """Its graph as a Mermaid flowchart."""
        assert self._plan is not None
        return mermaid.flowchart(self._plan.graph)

    def __repr__(self) -> str:
        return f"<Workflow {self.name}>"
