"""What a host and a kernel say to each other about workflows, apart from children."""

from typing import ClassVar

from attrs import field, frozen

from greenroom.kernel._values.endings import Failure, NodeResult, NodeStatus
from greenroom.kernel._values.messages import clean_text


@frozen(kw_only=True)
class SubmitWorkflowNodes:
    """Add nodes to the workflow that this run is a node of, once the run has ended without failing.

    They travel in its result, so that no submitter can claim to be another.
    """

    kind: ClassVar[str] = "submit_workflow_nodes"
    arguments_json: str = field(converter=clean_text)


@frozen(kw_only=True)
class RunReducer:
    """Call the host's `function` with these results. It may be performed again after a crash."""

    kind: ClassVar[str] = "run_reducer"
    id: str
    function: str
    arguments: tuple[NodeResult, ...]
    label: str


@frozen(kw_only=True)
class ReducerResult:
    """Answers `RunReducer` with text, which is `structured` if it is JSON, or with a `failure`."""

    kind: ClassVar[str] = "reducer_result"
    effect_id: str
    text: str = field(default="", converter=clean_text)
    structured: bool = False
    failure: Failure | None = None


@frozen(kw_only=True)
class WorkflowNodeStarted:
    """A node has made its first launch."""

    kind: ClassVar[str] = "workflow_node_started"
    node: str


@frozen(kw_only=True)
class WorkflowNodeFinished:
    """A node has ended, or will never start."""

    kind: ClassVar[str] = "workflow_node_finished"
    result: NodeResult


@frozen(kw_only=True)
class WorkflowNodesSubmitted:
    """The launch `submitter` added these `nodes`, of which the first has the position `base`."""

    kind: ClassVar[str] = "workflow_nodes_submitted"
    submitter: str
    nodes: tuple[str, ...]
    base: int


@frozen(kw_only=True)
class NodesRejected:
    """None of the nodes that a launch submitted was added, and it has failed."""

    kind: ClassVar[str] = "nodes_rejected"
    submitter: str
    reason: str


@frozen(kw_only=True)
class WorkflowCompleted:
    """Every node has ended, in these ways. The run's result has their outputs."""

    kind: ClassVar[str] = "workflow_completed"
    statuses: tuple[NodeStatus, ...]


WorkflowObservation = (
    WorkflowNodeStarted
    | WorkflowNodeFinished
    | WorkflowNodesSubmitted
    | NodesRejected
    | WorkflowCompleted
)
