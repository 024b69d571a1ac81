"""The events of a run."""

from collections.abc import Mapping
from typing import Any, ClassVar

import msgspec
from attrs import Factory, frozen

from greenroom.actors._runs.outcome import Outcome
from greenroom.kernel import (
    Artifact,
    Budget,
    Display,
    NodeStatus,
    Observation,
    ResultKind,
    ToolCall,
    Verdict,
)

HIDDEN = "[secret]"
"""Stands for the output and the progress of a tool whose sensitivity is "secret"."""


@frozen(kw_only=True)
class Event:
    """Something that happened in a run. Pass its `id` as `after=` to go on from there.

    Stored events have rising ids. Text and progress are not stored, and have the id of the
    stored event before them.
    """

    kind: ClassVar[str]
    id: int
    run_id: str

    def to_json(self) -> str:
        """The event as a JSON object, with its `kind`."""
        return msgspec.json.encode({"kind": self.kind, **self._fields()}).decode()

    def _fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self, enc_hook=_plain)
        return fields


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


@frozen(kw_only=True)
class FeedEvent(Event):
    """An event that also comes in `runtime.events`, where its `id` is a place in that feed.

    `session_id` is that of its run, which may be a sub-agent's. `root_session_id` is the
    conversation that the run works for, and `path` names the agents from there down.
    """

    session_id: str
    root_session_id: str
    tenant: str | None
    path: tuple[str, ...]


@frozen(kw_only=True)
class RunStarted(Event):
    """The user's message entered the conversation."""

    kind: ClassVar[str] = "run_started"
    prompt: str


@frozen(kw_only=True)
class TextDelta(Event):
    """More of the reply that the model is writing. A slow watcher gets fewer, longer ones."""

    kind: ClassVar[str] = "text_delta"
    text: str


@frozen(kw_only=True)
class TextReset(Event):
    """The model call failed, so discard the deltas since the last reply."""

    kind: ClassVar[str] = "text_reset"


@frozen(kw_only=True)
class Replied(Event):
    """The model's reply is stored: whole, or `incomplete` if it was cut off."""

    kind: ClassVar[str] = "replied"
    reply: str
    calls: tuple[ToolCall, ...]
    incomplete: bool

    def _fields(self) -> dict[str, Any]:
        calls = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in self.calls]
        return super()._fields() | {"calls": calls}


@frozen(kw_only=True)
class ReplyRejected(Event):
    """The last reply did not pass the output type or a hook, and the model is asked again."""

    kind: ClassVar[str] = "reply_rejected"
    reason: str


@frozen(kw_only=True)
class ToolStarted(Event):
    """A tool's own code began to run."""

    kind: ClassVar[str] = "tool_started"
    call_id: str
    tool: str


@frozen(kw_only=True)
class ToolProgress(Event):
    """A tool called `Context.progress`."""

    kind: ClassVar[str] = "tool_progress"
    call_id: str
    tool: str
    message: str


@frozen(kw_only=True)
class ToolFinished(Event):
    """A call to a tool or a sub-agent got its result. `code` names a refusal or failure."""

    kind: ClassVar[str] = "tool_finished"
    call_id: str
    tool: str
    result: ResultKind
    output: str
    code: str | None = None
    display: Display | None = None
    artifacts: tuple[Artifact, ...] = ()
    metadata: dict[str, Any] = Factory(dict)


@frozen(kw_only=True)
class ApprovalRequested(FeedEvent):
    """A call waits for a person. Answer it with `runtime.approvals` and `request_id`."""

    kind: ClassVar[str] = "approval_requested"
    request_id: str
    call_id: str
    tool: str
    arguments: dict[str, Any]
    reason: str = ""


@frozen(kw_only=True)
class ApprovalDecided(Event):
    """A wait for a person is over. `arguments` are the approver's, if they were edited."""

    kind: ClassVar[str] = "approval_decided"
    request_id: str
    verdict: Verdict
    by: str | None
    reason: str | None
    arguments: dict[str, Any] | None


@frozen(kw_only=True)
class CallInDoubt(FeedEvent):
    """A call may or may not have taken effect. Settle `doubt_id` with `runtime.doubts`.

    It comes only in `runtime.events`. A run's own events have the call's `ToolFinished`.
    """

    kind: ClassVar[str] = "call_in_doubt"
    doubt_id: str
    call_id: str
    tool: str
    arguments: dict[str, Any]
    code: str


@frozen(kw_only=True)
class ChildRequested(Event):
    """A call went to a sub-agent. `get_run(child_id)` finds its run, unless it never started."""

    kind: ClassVar[str] = "child_requested"
    call_id: str
    tool: str
    child_id: str


@frozen(kw_only=True)
class NodeStarted(Event):
    """A node of the workflow began. Each launch of its agent is a `ChildRequested`."""

    kind: ClassVar[str] = "node_started"
    node: str


@frozen(kw_only=True)
class NodeFinished(Event):
    """A node ended, or will never start. `text` is its output as other agents are shown it."""

    kind: ClassVar[str] = "node_finished"
    node: str
    status: NodeStatus
    text: str
    error: str | None


@frozen(kw_only=True)
class NodesSubmitted(Event):
    """The agent of a node added `nodes` to the workflow."""

    kind: ClassVar[str] = "nodes_submitted"
    submitter: str
    nodes: tuple[str, ...]


@frozen(kw_only=True)
class NodesRejected(Event):
    """The nodes that an agent submitted were not added, so its own node has failed."""

    kind: ClassVar[str] = "nodes_rejected"
    submitter: str
    reason: str


@frozen(kw_only=True)
class LimitReached(Event):
    """A limit was reached. Unless it is on sub-agents, at most a closing call follows."""

    kind: ClassVar[str] = "limit_reached"
    limit: Budget


@frozen(kw_only=True)
class BudgetEmpty(Event):
    """A model call waits until the shared budget of this name is raised."""

    kind: ClassVar[str] = "budget_empty"
    budget: str


@frozen(kw_only=True)
class Observed(Event):
    """The kernel reports a compaction, a signal, a milestone, a handoff or the like.

    The classes of `observation` are in `greenroom.kernel`.
    """

    kind: ClassVar[str] = "observed"
    observation: Observation

    def _fields(self) -> dict[str, Any]:
        fields = super()._fields()
        return fields | {"observation": {"kind": self.observation.kind, **fields["observation"]}}


@frozen(kw_only=True)
class RunEnded(FeedEvent):
    """The last event of every run."""

    kind: ClassVar[str] = "run_ended"
    outcome: Outcome
