"""What a person is told of a run besides its messages and calls."""

from datetime import timedelta

from greenroom import kernel

LABELS = {
    kernel.SignalDisposed.kind: "signal",
    kernel.Preempted.kind: "preempted",
    kernel.Compressed.kind: "compaction",
    kernel.HandedOff.kind: "handoff",
    kernel.RolledBack.kind: "rollback",
    kernel.CapabilityChanged.kind: "capability",
    kernel.MilestoneAdvanced.kind: "milestone",
    kernel.MilestoneBlocked.kind: "milestone failed",
    kernel.RoundPaced.kind: "round",
    kernel.RepeatFuseTripped.kind: "fuse",
}
"""The kinds of observation that timelines and stories show."""

_FATES = {"ignore": ", ignored as a repeat", "dropped": ", dropped by a full queue"}


def remark_on(seen: kernel.Observation) -> str | None:
    """One line, or None if it would explain nothing that the agent does next."""
    match seen:
        case kernel.SignalDisposed():
            return signal_line(seen.signal, _FATES.get(seen.disposition, ""))
        case kernel.SignalExpired():
            return "A signal expired unseen."
        case kernel.SignalDisplaced():
            return "A signal gave way, unseen, to a more urgent one."
        case kernel.Preempted():
            return "The work in flight was stopped."
        case kernel.Compressed():
            sizes = f"from about {seen.tokens_before:,} to {seen.tokens_after:,} tokens"
            return f"The prompt was compacted {sizes} ({seen.action})."
        case kernel.HandedOff():
            return f"{seen.agent} has the conversation."
        case kernel.CriteriaGateFired():
            return "The model is asked to check that answer against its criteria."
        case kernel.MilestoneAdvanced():
            return f"Milestone {seen.name} passed."
        case kernel.MilestoneBlocked():
            return f"Milestone {seen.name} failed attempt {seen.attempt}. {seen.reason}".rstrip()
        case kernel.RolledBack():
            return "That work was taken out of the prompt."
        case kernel.EntropyAlert():
            return f"The run looks lost: its entropy is {seen.score:.2f}."
        case kernel.RoundPaced():
            return f"Round {seen.round} ended. Next: {_plan(seen.pace)}."
    return None


def signal_line(signal: kernel.Signal, fate: str = "") -> str:
    """A signal, without its payload."""
    source = f" from {signal.source}" if signal.source else ""
    return f"Signal{source} ({signal.urgency}{fate}): {signal.summary}"


def _plan(pace: kernel.Pace) -> str:
    if pace.next != "sleep":
        return pace.next
    return f"sleep for {timedelta(seconds=round(pace.delay_ms / 1000))}"
