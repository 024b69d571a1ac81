"""Shows a run as it happens."""

import trio

from greenroom import Run, Runtime
from greenroom._cli.chat.approving import ask_approval
from greenroom._cli.chat.terminal import Terminal
from greenroom._cli.interrupts import Interrupts
from greenroom._cli.trees import AgentPath, walk
from greenroom.actors._watching.remarks import remark_on
from greenroom.events import (
    ApprovalRequested,
    Event,
    NodeFinished,
    NodesSubmitted,
    Observed,
    Replied,
    ReplyRejected,
    RunEnded,
    TextDelta,
    TextReset,
    ToolFinished,
    ToolProgress,
)
from greenroom.kernel import (
    CriteriaGateFired,
    MilestoneAdvanced,
    MilestoneBlocked,
    Preempted,
    RoundPaced,
)

_LONGEST_NOTE = 300
_ENDS_AN_ANSWER = (CriteriaGateFired, MilestoneAdvanced, MilestoneBlocked, Preempted, RoundPaced)


class Narrator:
    """Streams the replies of one run, notes the calls of its whole tree, and asks for approvals."""

    def __init__(self, runtime: Runtime, terminal: Terminal, interrupts: Interrupts) -> None:
        self._runtime = runtime
        self._terminal = terminal
        self._interrupts = interrupts
        # A question holds this until it is answered, so nothing scrolls it out of sight.
        self._floor = trio.StrictFIFOLock()
        self._streamed = False

    async def narrate(self, run: Run) -> None:
        """Return when the run has ended and all of it is shown."""
        await walk(self._runtime, run, self._visit)

    async def _visit(self, run: Run, path: AgentPath, event: Event) -> None:
        async with self._floor:
            if len(path) == 1:
                await self._show_text(event)
            if isinstance(event, ApprovalRequested):
                with self._interrupts.scope():
                    await ask_approval(self._runtime, self._terminal, run, event)
            for note in _notes_on(event):
                await self._terminal.note(f"[{' > '.join(path)}] {_shortened(note)}")

    async def _show_text(self, event: Event) -> None:
        terminal = self._terminal
        match event:
            case TextDelta():
                self._streamed = True
                await terminal.answer(event.text)
            case TextReset():
                self._streamed = False
                await terminal.end_answer_line()
                await terminal.note("That reply broke off, so disregard it.")
            case Replied():
                if not self._streamed:  # It was stored before anyone watched.
                    await terminal.answer(event.reply)
                self._streamed = False
                if event.calls or not event.incomplete:  # Or the next may go on mid-word.
                    await terminal.end_answer_line()
            case Observed() if isinstance(event.observation, _ENDS_AN_ANSWER):
                await terminal.end_answer_line()
            case ReplyRejected() | RunEnded():
                await terminal.end_answer_line()


def _notes_on(event: Event) -> list[str]:
    match event:
        case Replied():
            return [f"{call.name} {call.arguments_json}" for call in event.calls]
        case ReplyRejected():
            return [f"That reply was sent back: {event.reason}"]
        case Observed() if remark := remark_on(event.observation):
            return [remark]
        case NodeFinished():
            detail = event.error or event.text
            return [f"{event.node} ({event.status.replace('_', ' ')}){detail and f' -> {detail}'}"]
        case NodesSubmitted():
            return [f"{event.submitter} added {', '.join(event.nodes)}"]
        case ToolProgress():
            return [f"{event.tool} ... {event.message}"]
        case ToolFinished(result="ok"):
            return [f"{event.tool} -> {event.output}"]
        case ToolFinished():
            return [f"{event.tool} ({event.result.replace('_', ' ')}) -> {event.output}"]
    return []


def _shortened(note: str) -> str:
    extra = len(note) - _LONGEST_NOTE
    return note if extra <= 0 else f"{note[:_LONGEST_NOTE]}... ({extra:,} more characters)"
