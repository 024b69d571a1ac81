"""Where a session, a run or a call stands, in a few words."""

from attrs import frozen

from greenroom._inspector.reading.family import Family, Node, RunState
from greenroom.kernel import (
    CallProvider,
    ExecuteTool,
    RequestApproval,
    ResultKind,
    RunResult,
    SetTimer,
    SpawnChild,
    Termination,
)


@frozen
class Standing:
    """A few `words` for where something stands, and the `tone` in which they are shown."""

    words: str
    tone: str


SESSION_STATES = {
    "running": Standing("running", "busy"),
    "waiting": Standing("waiting", "held"),
    "stopped": Standing("stopped", "bad"),
    "finished": Standing("finished", "quiet"),
    "incomplete": Standing("incomplete", "bad"),
}
RESULTS = {
    ResultKind.OK: Standing("ok", "good"),
    ResultKind.FAILED: Standing("failed", "bad"),
    ResultKind.DENIED: Standing("denied", "bad"),
    ResultKind.NOT_STARTED: Standing("not started", "halted"),
    ResultKind.IN_DOUBT: Standing("in doubt", "halted"),
}


def ending_of(result: RunResult) -> Standing:
    """How a run ended."""
    if result.termination is Termination.USER_ABORT:
        return Standing("cancelled", "halted")
    tone = "good" if result.termination is Termination.COMPLETED else "bad"
    return Standing(result.termination.replace("_", " "), tone)


def standing_of_run(run: RunState, family: Family) -> Standing:
    """How it ended, or what it is doing."""
    if run.result:
        return ending_of(run.result)
    if run.is_cancelling:
        return Standing("cancelling", "halted")
    if any(each.request.run_id == run.request.id for each in family.glance.questions):
        return Standing("needs approval", "held")
    if family.glance.info.state == "stopped":
        return SESSION_STATES["stopped"]
    match next((each for each in run.pending if not isinstance(each, RequestApproval)), None):
        case CallProvider():
            return Standing("asking the model", "busy")
        case ExecuteTool(call=call):
            return Standing(f"calling {call.name}", "busy")
        case SpawnChild():
            return Standing("awaiting sub-agents", "quiet")
        case SetTimer():
            return Standing("sleeping", "held")
    return SESSION_STATES["running"] if run.pending else Standing("queued", "quiet")


def standing_of(node: Node, family: Family) -> Standing:
    """That of a session's run in progress, or else of its last."""
    runs = node.unfinished[:1] or node.runs[-1:]
    return standing_of_run(runs[0], family) if runs else Standing("no runs", "quiet")
