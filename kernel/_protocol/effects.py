"""What the kernel asks its host to do. Each effect but `Done` is pending until it is answered."""

from typing import ClassVar, Literal

from attrs import frozen

from greenroom.kernel._conduct.protocol import EvaluateMilestone
from greenroom.kernel._context.protocol import ContextEffect
from greenroom.kernel._governance.policy import Constraint
from greenroom.kernel._memory.protocol import MemoryEffect
from greenroom.kernel._values.children import PLAIN_TERMS, ChildTerms
from greenroom.kernel._values.endings import RunResult
from greenroom.kernel._values.history import History
from greenroom.kernel._values.messages import ToolCall
from greenroom.kernel._values.packing import packed
from greenroom.kernel._values.permissions import Grant, ProposedEffect, Question
from greenroom.kernel._values.tools import ToolSpec
from greenroom.kernel._workflows.protocol import RunReducer


@packed
@frozen(kw_only=True)
class CallProvider:
    """Ask the model. A `closing` call has no tools, and its reply ends the run or its round.

    `messages` is a view of what is left of the conversation's `message_count` messages, followed by
    the `state_turn` if there is one, and is never stored. Its first `frozen_prefix_len` are as the
    last compaction left them. `carried_text` is the start of an answer that was cut off.
    """

    kind: ClassVar[str] = "call_provider"
    id: str
    instructions: str
    tools: tuple[ToolSpec, ...]
    message_count: int
    messages: History = History()
    closing: bool = False
    state_turn: str = ""
    notes_shown: int = 0
    frozen_prefix_len: int = 0
    carried_text: str = ""
    replies_by: tuple[tuple[str, int], ...] = ()
    """How many replies each speaker had given by the last handoff. The first has no name."""


@packed
@frozen(kw_only=True)
class ExecuteTool:
    """Admit and run one call. If `approved`, a person of `level` approved exactly these arguments.

    With an `effect`, the tool has already run and returned that request, which is what is left to
    perform. `standing` is the session's standing grant for this tool. A policy may `ask` that a
    person approve the call, for that reason, and may set `constraints` on its arguments.
    """

    kind: ClassVar[str] = "execute_tool"
    id: str
    call: ToolCall
    approved: bool = False
    level: int = 0
    effect: ProposedEffect | None = None
    standing: Grant | None = None
    ask: str | None = None
    constraints: tuple[Constraint, ...] = ()


@frozen(kw_only=True)
class RequestApproval:
    """Ask a person whether `call` may run. `speaker` made it, if that agent came by a handoff."""

    kind: ClassVar[str] = "request_approval"
    id: str
    call: ToolCall
    requested_at_ms: int
    expires_at_ms: int | None = None
    question: Question = Question()
    speaker: str = ""


@frozen(kw_only=True)
class SpawnChild:
    """Run a sub-agent for `call`. Performing it again must reattach to the same child."""

    kind: ClassVar[str] = "spawn_child"
    id: str
    call: ToolCall
    terms: ChildTerms = PLAIN_TERMS


@frozen(kw_only=True)
class Preempt:
    """Stop the work on these effects, children included, as for a cancel. The run goes on."""

    kind: ClassVar[str] = "preempt_sub_agents"
    id: str
    effect_ids: tuple[str, ...]


@frozen(kw_only=True)
class HandOff:
    """Give the settings of `agent`, which has the conversation now."""

    kind: ClassVar[str] = "hand_off"
    id: str
    agent: str


@frozen(kw_only=True)
class SetTimer:
    """Answer at `at_ms`: when the request `bounds` expires, a sleep ends, or a signal is due."""

    kind: ClassVar[str] = "set_timer"
    id: str
    at_ms: int
    bounds: str = ""
    purpose: Literal["approval", "sleep", "signal"] = "approval"


@packed
@frozen(kw_only=True)
class Done:
    """The run has ended. It takes no answer, and nothing is pending after it."""

    kind: ClassVar[str] = "done"
    id: str
    result: RunResult


Effect = (
    CallProvider
    | ExecuteTool
    | RequestApproval
    | SpawnChild
    | Preempt
    | HandOff
    | SetTimer
    | EvaluateMilestone
    | ContextEffect
    | MemoryEffect
    | RunReducer
    | Done
)
