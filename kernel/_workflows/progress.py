"""How far a workflow has come. It is plain data, so a checkpoint holds it."""

from attrs import Factory, define, evolve, frozen

from greenroom.kernel._values.endings import (
    Failure,
    FailureKind,
    NodeOutput,
    NodeResult,
    NodeStatus,
    Termination,
)
from greenroom.kernel._workflows.graph import Graph
from greenroom.kernel._workflows.nodes import INPUT, Node


@frozen
class Attempt:
    """What came of one launch."""

    output: NodeOutput
    termination: Termination = Termination.COMPLETED
    failure: Failure | None = None
    started: bool = True

    @classmethod
    def refused(cls, why: str) -> "Attempt":
        """One that could not be launched."""
        return cls(NodeOutput(""), Termination.ERROR, Failure(FailureKind.INVALID_OUTPUT, why))

    @property
    def status(self) -> NodeStatus:
        """That of a node which made only this attempt."""
        if self.termination is Termination.COMPLETED:
            return NodeStatus.COMPLETED
        if self.termination in (Termination.ERROR, Termination.USER_ABORT):
            return NodeStatus.FAILED
        return NodeStatus.COMPLETED_PARTIAL


@define(kw_only=True)
class Place:
    """A node in a running workflow. Other places are known by position.

    It works in rounds. A round has `width` launches, which work on the `subjects`: the items of a
    fan-out, a loop's last output, or the entries that are left in a tournament.
    """

    node: Node
    name: str
    """Unlike the node's own, it says who submitted it, and so is unique."""
    rank: int
    needs: dict[str, int] = Factory(dict)
    dependents: list[int] = Factory(list)
    chosen_by: dict[int, tuple[str, ...]] = Factory(dict)
    """The classifiers whose branches it is on, and the labels of those branches."""
    unmet: int = 0
    started: bool = False
    round: int = 0
    width: int = 0
    subjects: tuple[NodeOutput, ...] = ()
    attempts: dict[int, Attempt] = Factory(dict)
    retried: dict[int, int] = Factory(dict)
    cause: int | None = None
    """The node whose trouble, at whatever remove, had it skipped."""
    result: NodeResult | None = None

    def copy(self) -> "Place":
        """A copy that shares nothing mutable. One that has ended never changes again."""
        if self.result is not None:
            return self
        return evolve(
            self,
            needs=dict(self.needs),
            dependents=list(self.dependents),
            attempts=dict(self.attempts),
            retried=dict(self.retried),
        )


@define(kw_only=True)
class Progress:
    """A workflow in progress. Its first `declared` places are the graph's own nodes."""

    graph: Graph
    """Without its nodes, which are in `places`."""
    input: str
    declared: int
    places: list[Place] = Factory(list)
    size: int = 0
    """The nodes, items and rounds that count against the quota."""
    answers: int = 0
    ready: list[tuple[int, int, int]] = Factory(list)
    """A heap of launches that wait for a slot: urgency, position, and number in the round."""
    running: dict[str, tuple[int, int]] = Factory(dict)
    """The position and number of each launch that is out, by its label."""
    waited_before: dict[str, int] = Factory(dict)
    """For each of those, how long the run had waited for people when it went out."""
    fatal: Failure | None = None
    """A failure that is to be propagated, so that nothing more is launched."""

    def result_of(self, name: str, place: Place) -> NodeResult:
        """What `place` knows by this name. It has not started, if it has not ended."""
        if name == INPUT:
            outputs = (NodeOutput(self.input),)
            return NodeResult(name=name, status=NodeStatus.COMPLETED, outputs=outputs)
        result = self.places[place.needs[name]].result
        return result or NodeResult(name=name, status=NodeStatus.NOT_STARTED)

    def is_given_quarantined(self, place: Place) -> bool:
        """Whether any output that `place` needs is quarantined."""
        results = (self.result_of(name, place) for name in place.needs)
        return any(output.quarantined for result in results for output in result.outputs)

    def names_needed(self) -> set[str]:
        """The agents and functions of the nodes that have not ended."""
        nodes = (place.node for place in self.places if place.result is None)
        return {name for n in nodes for name in (n.agent, n.entrant, n.function) if name}

    def copy(self) -> "Progress":
        """A copy that shares nothing mutable."""
        places = [place.copy() for place in self.places]
        return evolve(
            self,
            places=places,
            ready=list(self.ready),
            running=dict(self.running),
            waited_before=dict(self.waited_before),
        )
