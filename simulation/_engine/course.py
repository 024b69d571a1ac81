"""Follows the course of a run in its journal: its turns, its speaker and what it has mounted."""

from greenroom.kernel import (
    ConfigureRun,
    DeliverSignal,
    Event,
    HandedOff,
    Message,
    MilestoneAdvanced,
    MilestoneBlocked,
    MilestoneResult,
    MountCapability,
    Observation,
    RolledBack,
    StartRun,
    UnmountCapability,
    WorkflowNodeFinished,
)
from greenroom.simulation._checks.facts import CallFacts, RunFacts


def take_input(run: RunFacts, event: Event) -> None:
    """Note what a step was told."""
    match event:
        case MountCapability() | UnmountCapability():
            is_acting = any(call.result is None for call in run.calls.values())
            run.session.obey(event, unseen=run.has_begun and not is_acting)
        case StartRun():
            run.has_begun = True
        case DeliverSignal(signal=signal):
            run.session.alarms += signal.urgency == "critical" or signal.deadline_ms is not None
        case ConfigureRun(speaker=""):
            run.session.speaker = ""
        case MilestoneResult(failure=failure) if failure:
            run.met_failure = True


def take_reply(run: RunFacts, reply: Message, at_ms: int) -> None:
    """Note a model's calls, with what their agent had at that moment."""
    run.has_had_last_word = run.is_out_of_turns
    for call in reply.calls:
        offer = run.offer_named(call.name)
        mounted = offer is not None and run.has_mounted(offer.spec)
        run.calls[call.id] = CallFacts(call, offer, at_ms, mounted)
    ends_a_round = (
        run.agent and run.agent.loop.rounds and any(c.name == "pace" for c in reply.calls)
    )
    if reply.calls and not ends_a_round:
        _count_turns(run, 1)


def take_news(run: RunFacts, observation: Observation) -> None:
    """Note what a step reports of the loop."""
    match observation:
        case HandedOff(agent=agent):
            run.session.hand_to(agent)
            run.milestones.clear()
        case RolledBack():
            _count_turns(run, -1)
        case MilestoneAdvanced(name=name):
            run.milestones.add(name)
        case MilestoneBlocked():
            run.turns += 1
        case WorkflowNodeFinished(result=result):
            run.ended_nodes.add(result.name)


def _count_turns(run: RunFacts, turns: int) -> None:
    run.turns += turns
    run.session.count_turns(turns)
