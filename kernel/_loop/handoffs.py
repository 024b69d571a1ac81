"""Handoffs. The run goes on, with its limits and its use so far, under another agent's settings."""

from attrs import evolve

from greenroom.kernel._conduct.state import MilestoneState
from greenroom.kernel._context.knowledge import SKILL_PREFIX, Known
from greenroom.kernel._loop import criteria, memory, settings
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.results import close_call
from greenroom.kernel._protocol.effects import HandOff
from greenroom.kernel._protocol.events import HandedOver
from greenroom.kernel._protocol.observations import HandedOff
from greenroom.kernel._values.children import HandoffTerms
from greenroom.kernel._values.history import is_reply
from greenroom.kernel._values.messages import Message, ResultKind, ToolCall
from greenroom.kernel._values.text import one_line


def accept(draft: Draft, call: ToolCall, terms: HandoffTerms) -> None:
    """Note the first handoff of a turn. It takes effect once the turn's other calls have ended."""
    run = draft.run
    if run.handoff is not None:
        text = f"The call was not started: the conversation goes to {run.handoff.agent}."
        close_call(draft, call.id, text, ResultKind.DENIED, "handoff_superseded")
        return
    run.handoff = terms
    run.calls[call.id].counted = True
    close_call(draft, call.id, f"{terms.agent} has the conversation now.", ResultKind.OK)
    reason = call.arguments.get("reason")
    if terms.history != "all" and isinstance(reason, str) and reason.strip():
        # The call will be hidden, and its reason may be all that the next agent knows.
        text = f"[The agent that handed you the conversation says: {one_line(reason, 4000)}]"
        draft.state.held += (Message("user", text, code="handoff", secret=call.secret),)


def take_effect(draft: Draft, terms: HandoffTerms) -> None:
    """Give the conversation away, at the close of a turn."""
    state, run = draft.state, draft.run
    _credit_replies(draft)
    state.speaker, run.handoff = terms.agent, None
    state.active_skills, state.grants, state.correction = (), (), 0
    run.milestones = MilestoneState(since=draft.transcript.count)
    known = (each for each in state.context.knowledge if not _is_a_skill(each))
    state.context = evolve(state.context, knowledge=tuple(known))
    draft.observe(HandedOff(agent=terms.agent))
    if terms.history == "all":
        return
    kept = [
        entry
        for entry in draft.transcript.entries()
        if entry.position == run.task_position
        or (terms.history == "text" and _is_talk(entry.message))
    ]
    draft.transcript = draft.transcript.reduced_to(kept)
    state.context = evolve(state.context, summaries=(), readable_from=draft.transcript.count)


def _is_a_skill(known: Known) -> bool:
    return (known.shown.key or "").startswith(SKILL_PREFIX)


def _credit_replies(draft: Draft) -> None:
    state, transcript = draft.state, draft.transcript
    counts = dict(state.replies_by)
    replies = transcript.replies_left_out + sum(map(is_reply, transcript.messages))
    counts[state.speaker] = counts.get(state.speaker, 0) + replies - sum(counts.values())
    state.replies_by = tuple(counts.items())


def _is_talk(message: Message) -> bool:
    return message.role != "tool" and not message.calls


def ask_for_settings(draft: Draft) -> None:
    """Have the host configure the agent that has the conversation."""
    draft.ask(HandOff(id=draft.next_effect_id(), agent=draft.state.speaker))


def on_settings(draft: Draft, effect: HandOff, answer: HandedOver) -> None:
    """Take them, and recall what the new agent would have if the run had begun with it."""
    settings.configure(draft, evolve(answer.settings, speaker=effect.agent))
    criteria.adopt(draft, draft.state.config.loop.criteria)
    if draft.state.config.recall and draft.run.ending is None:
        for entry in draft.transcript.entries():
            if entry.position == draft.run.task_position:
                memory.recall_for(draft, entry.message.text)
