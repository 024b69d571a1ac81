"""The points in a run at which the demo cancels it."""

from enum import Enum

from greenroom._cli.trees import AgentPath
from greenroom.events import ApprovalRequested, Event, RunStarted, TextDelta, ToolStarted


class Moment(Enum):
    """A moment is the first event of some kind, at some depth of the tree."""

    MODEL_CALL = ("in a model call", RunStarted, 1)
    TOOL = ("in a tool", ToolStarted, 1)
    SUB_AGENT = ("in a sub-agent's model call", RunStarted, 2)
    APPROVAL = ("waiting for approval", ApprovalRequested, 2)
    APPROVED_TOOL = ("in an approved tool", ToolStarted, 2)
    ANSWER = ("streaming the answer", TextDelta, 1)

    def __init__(self, label: str, kind: type[Event], depth: int) -> None:
        self.label = label
        self._kind = kind
        self._depth = depth

    def begins_with(self, path: AgentPath, event: Event) -> bool:
        """Whether this event of the agent at `path` marks the moment."""
        return isinstance(event, self._kind) and len(path) == self._depth


def moment_to_cancel(ticket: int) -> Moment | None:
    """Every tenth ticket, counting from 1, is cancelled, at each of the moments in turn."""
    tens, units = divmod(ticket, 10)
    return None if units else list(Moment)[(tens - 1) % len(Moment)]
