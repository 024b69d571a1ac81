"""What a workflow has in place of a model: a graph, its functions, and the types of its outputs."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from attrs import Factory, evolve, frozen

from greenroom.effects._tools.callables import innermost, open_signature
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.output_type import OutputType
from greenroom.effects._tools.scopes import Scope
from greenroom.kernel._values.endings import NodeOutput, NodeResult, NodeStatus
from greenroom.kernel._values.messages import clean_text, parse_object
from greenroom.kernel._workflows.documents import read_submission
from greenroom.kernel._workflows.graph import Graph, check_graph
from greenroom.kernel._workflows.outputs import json_in


@frozen(eq=False)
class Reducer:
    """A function whose `parameters` are named after nodes. With `**kwargs` it `takes_all`."""

    function: Callable[..., Any]
    parameters: tuple[str, ...]
    takes_all: bool
    returns: OutputType | None

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Reducer":
        """Raises TypeError, with the reason, for a function that cannot be one."""
        try:
            signature = open_signature(function)
        except ValueError:
            raise TypeError("it has no signature. Wrap it in a function of your own.") from None
        parameters = signature.parameters.values()
        if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in parameters):
            raise TypeError("it is given outputs by name. Name each parameter after a node.")
        named = tuple(each.name for each in parameters if each.kind is not each.VAR_KEYWORD)
        annotation = signature.return_annotation
        if annotation is not inspect.Signature.empty:
            annotation = Scope(innermost(function)).resolve(annotation)
        is_plain = annotation in (inspect.Signature.empty, str)
        returns = None if is_plain else OutputType(annotation)
        return cls(function, named, len(named) < len(parameters), returns)


@frozen(kw_only=True, eq=False)
class Plan:
    """`types` are by author. If it always ends in one output, that is the `sole_author`'s.

    A plan without nodes takes them from the model that calls it, and they may run the `agents`.
    """

    graph: Graph
    agents: tuple[str, ...] = ()
    reducers: Mapping[str, Reducer] = Factory(dict)
    conditions: Mapping[str, Callable[[Any], Any]] = Factory(dict)
    types: Mapping[str, OutputType] = Factory(dict)
    sole_author: str = ""

    @property
    def is_open(self) -> bool:
        """Whether a model writes its nodes."""
        return not self.graph.nodes

    def graph_and_input(self, prompt: str) -> tuple[Graph, str]:
        """What to run. An open plan's prompt is a call's arguments, and may raise ValueError."""
        if not self.is_open:
            return self.graph, prompt
        graph = evolve(self.graph, nodes=read_submission(prompt, self.agents))
        check_graph(graph)
        if not isinstance(task := (parse_object(prompt) or {}).get("task", ""), str):
            raise ValueError("task must be a string.")
        return graph, clean_text(task)

    def has_function(self, name: str) -> bool:
        """Whether it has a reducer or a loop's condition of this name."""
        return name in self.reducers or name in self.conditions

    def call_of(self, name: str, arguments: Sequence[NodeResult]) -> Callable[[], Any]:
        """A function with its arguments, each in its own type. Raises Mismatch."""
        if name in self.conditions:
            return partial(self.conditions[name], self.value_of(arguments[0]))
        reducer = self.reducers[name]
        wanted = (
            each
            for each in arguments
            if each.name in reducer.parameters or (reducer.takes_all and each.name != "input")
        )
        return partial(reducer.function, **{each.name: self._argument(each) for each in wanted})

    def value_of(self, result: NodeResult) -> Any:
        """The output of a node that has one. Raises Mismatch."""
        if result.label is not None and result.outputs[0].author not in self.types:
            return result.label
        values = [self._read(output) for output in result.outputs]
        return values if result.is_list else values[0]

    def _argument(self, result: NodeResult) -> Any:
        try:
            return self.value_of(result) if result.has_output else None
        except Mismatch:
            # The closing reply of an agent that reached a limit need not be of its type.
            if result.status is NodeStatus.COMPLETED:
                raise
            return None

    def _read(self, output: NodeOutput) -> Any:
        if output.author in self.types:
            return self.types[output.author].read(output.text)
        return json_in(output.text) if output.structured else output.text


class WorkflowOutput(OutputType):
    """Stands where an agent has the type of its answer. A workflow's is read from its nodes."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.schema_json = "{}"

    def added_to(self, instructions: str) -> str:
        """No model is told of it."""
        return instructions

    def read(self, text: str) -> Any:
        """The text of a run that had no nodes."""
        return text
