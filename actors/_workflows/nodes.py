"""The five kinds of node, as a program writes them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from greenroom.actors._agents.definition import Definition
from greenroom.effects._tools.callables import check_callback
from greenroom.kernel import Limits
from greenroom.kernel._values.children import ChildRole, Inheritance, Isolation, OnFailure
from greenroom.kernel._workflows.documents import read_node
from greenroom.kernel._workflows.graph import hint


class Dependencies(TypedDict, total=False):
    """What every node may say about those before it."""

    depends_on: str | Sequence[str]
    """Nodes to wait for, besides those that it names elsewhere."""
    dep_policy: Literal["all_success", "accept_partial", "all_terminal", "optional"]


class NodeOptions(Dependencies, total=False):
    """The keyword options of the nodes that run agents."""

    role: ChildRole
    isolation: Isolation
    inherits: Inheritance
    allowed_tools: Sequence[str]
    allowed_kinds: Sequence[str]
    limits: Limits
    """For each launch of its agent."""
    on_failure: OnFailure
    retries: int
    trust: Literal["trusted", "quarantined"]


class Node:
    """A node of a workflow: a `Spawn`, a `Repeat`, a `Classify`, a `Tournament` or a `Reduce`."""

    def __init__(
        self,
        name: str,
        options: Mapping[str, object],
        agents: Mapping[str, Definition],
        function: Callable[..., Any] | None = None,
        **parts: object,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A node takes its name first, not {name!r}.")
        known = (NodeOptions if agents else Dependencies).__annotations__
        if unknown := options.keys() - known.keys():
            option = min(unknown)
            raise TypeError(f"Node {name!r} has no option {option!r}. {hint(option, known)}")
        for agent in agents.values():
            if not isinstance(agent, Definition):
                raise TypeError(f"Node {name!r} runs an Agent or a Workflow, not {agent!r}.")
        self.name = name
        self._agents = agents
        self._function = function
        self._node = read_node({"name": name, **parts, **options})

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class Spawn(Node):
    """Runs `agent` on `task`, in which `{input}` and `{a_node}` or `{a_node.field}` are filled in.

    With `over` it runs once for each `{item}` of a list, and its output is a list. That list is a
    fixed one, `"input"`, `"a_node"` or `"a_node.field"`.
    """

    def __init__(
        self,
        name: str,
        agent: Definition,
        task: str | None = None,
        *,
        over: str | Sequence[Any] | None = None,
        **options: Unpack[NodeOptions],
    ) -> None:
        super().__init__(name, options, {"agent": agent}, task=task, over=over)


class Repeat(Node):
    """Runs `agent` up to `max_iters` times, each time with its `{previous}` output.

    It stops sooner if the reply ends with the line `until`, or if `until(output)` is true.
    """

    def __init__(
        self,
        name: str,
        agent: Definition,
        task: str | None = None,
        *,
        max_iters: int,
        until: str | Callable[[Any], Any] | None = None,
        **options: Unpack[NodeOptions],
    ) -> None:
        parts = {"kind": "loop", "task": task, "max_iters": max_iters}
        if callable(until):
            check_callback(f"The until of node {name!r}", until, "output")
            super().__init__(name, options, {"agent": agent}, until, **parts)
        else:
            super().__init__(name, options, {"agent": agent}, None, until=until, **parts)


class Classify(Node):
    """Has `agent` choose a label. The nodes of the other `branches` are skipped."""

    def __init__(
        self,
        name: str,
        agent: Definition,
        task: str | None = None,
        *,
        branches: Mapping[str, str | Sequence[str]],
        **options: Unpack[NodeOptions],
    ) -> None:
        agents = {"agent": agent}
        super().__init__(name, options, agents, kind="classify", task=task, branches=branches)


class Tournament(Node):
    """Has `agent` judge entries in pairs, by the criterion in `task`. The winner is its output.

    The entries are those of the list `over`, or what `entrant` (by default the judge) writes for
    each task in `entrants`. Entrants and judges are read-only.
    """

    def __init__(
        self,
        name: str,
        agent: Definition,
        task: str | None = None,
        *,
        over: str | Sequence[Any] | None = None,
        entrants: Sequence[str] | None = None,
        entrant: Definition | None = None,
        **options: Unpack[NodeOptions],
    ) -> None:
        agents = {"agent": agent}
        if entrants is not None or entrant is not None:
            agents["entrant"] = agent if entrant is None else entrant
        super().__init__(
            name, options, agents, kind="tournament", task=task, over=over, entrants=entrants
        )


class Reduce(Node):
    """Calls `reducer`, sync or async, with no model. What it returns is the node's output.

    Each parameter is named after a node, or `input`, and gets that output in its own type, or
    None if there is none. `**kwargs` gets those of `depends_on`. It may run again after a crash.
    """

    def __init__(
        self, name: str, reducer: Callable[..., Any], **options: Unpack[Dependencies]
    ) -> None:
        if not callable(reducer):
            raise TypeError(f"Node {name!r} takes a function, not {reducer!r}.")
        super().__init__(name, options, {}, reducer, kind="reduce")
