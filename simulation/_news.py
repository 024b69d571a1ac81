"""Words for what changes the course of a run, apart from its calls."""

from greenroom import kernel


def words_for(observation: kernel.Observation) -> str:
    """What it says, in short and without anything that a model or a tool wrote."""
    match observation:
        case kernel.SignalDisposed(signal=signal, disposition=disposition):
            return f"{signal.urgency} ({disposition}): {signal.summary}"
        case kernel.Preempted():
            return "its work in flight was stopped"
        case kernel.Compressed(action=tier, tokens_before=before, tokens_after=after):
            return f"{tier}, from {before:,} to {after:,} tokens"
        case kernel.HandedOff(agent=agent):
            return f"to {agent}"
        case kernel.RolledBack(position=position):
            return f"from message {position} on"
        case kernel.CapabilityChanged(capability=capability, change=change):
            return f"{capability} {change}"
        case kernel.MilestoneAdvanced(name=name) | kernel.MilestoneBlocked(name=name):
            return name
        case kernel.RoundPaced(round=number, pace=pace):
            return f"{number}, then {pace.next}"
        case kernel.RepeatFuseTripped(streak=streak, action=action):
            return f"{action} after {streak} in a row"
        case kernel.BudgetExceeded(budget=budget):
            return budget.value
        case kernel.WorkflowNodeStarted(node=node):
            return node
        case kernel.WorkflowNodeFinished(result=result):
            return f"{result.name} {result.status}"
    return ""
