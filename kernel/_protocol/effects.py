"""What the kernel asks its host to do. Each effect but `Done` is pending until it is answered."""

from typing import ClassVar

from attrs import frozen

from greenroom.kernel._values.endings import RunResult
from greenroom.kernel._values.history import History
from greenroom.kernel._values.messages import ToolCall, ToolSpec
from greenroom.kernel._values.permissions import Grant, ProposedEffect, Question


@frozen(kw_only=True)
class CallProvider:
    """Ask the model. A `closing` call has no tools, and its reply ends the run.

    `messages` is a view of the first `message_count` messages, and is never stored.
    """

    kind: ClassVar[str] = "call_provider"
    id: str
    instructions: str
    tools: tuple[ToolSpec, ...]
    message_count: int
    messages: History = History()
    closing: bool = False


@frozen(kw_only=True)
class ExecuteTool:
    """Admit and run one call. If `approved`, a person of `level` approved exactly these arguments.

    With an `effect`, the tool has already run and returned that request, which is what is left to
    perform. `standing` is the session's standing grant for this tool.
    """

    kind: ClassVar[str] = "execute_tool"
    id: str
    call: ToolCall
    approved: bool = False
    level: int = 0
    effect: ProposedEffect | None = None
    standing: Grant | None = None


@frozen(kw_only=True)
class RequestApproval:
    """Ask a person whether `call` may run."""

    kind: ClassVar[str] = "request_approval"
    id: str
    call: ToolCall
    requested_at_ms: int
    expires_at_ms: int | None = None
    question: Question = Question()


@frozen(kw_only=True)
class SpawnChild:
    """Run a sub-agent for `call`. Performing it again must reattach to the same child."""

    kind: ClassVar[str] = "spawn_child"
    id: str
    call: ToolCall


@frozen(kw_only=True)
class SetTimer:
    """Answer at `at_ms`, when the wait for the effect `bounds` expires."""

    kind: ClassVar[str] = "set_timer"
    id: str
    at_ms: int
    bounds: str


@frozen(kw_only=True)
class Done:
    """The run has ended. It takes no answer, and nothing is pending after it."""

    kind: ClassVar[str] = "done"
    id: str
    result: RunResult


Effect = CallProvider | ExecuteTool | RequestApproval | SpawnChild | SetTimer | Done
