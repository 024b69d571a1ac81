"""All of a prompt but its messages, from the most stable part to the least."""

from attrs import frozen

from greenroom.kernel._context import knowledge, state_turn
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.criteria import open_phase
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._values.packing import packed
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN, abridged
from greenroom.kernel._values.tools import ToolSpec, fixed_tokens


@packed
@frozen
class Frame:
    """`tokens` is the estimated size of the rest. The state turn has the oldest `notes_shown`."""

    instructions: str
    tools: tuple[ToolSpec, ...]
    tokens: int
    state_turn: str = ""
    notes_shown: int = 0


def frame_of(draft: Draft, tools: tuple[ToolSpec, ...], *, with_summaries: bool = True) -> Frame:
    """A plain agent's is its instructions and its tools."""
    state, context = draft.state, draft.state.context
    instructions, standing = state.config.instructions, []
    if context.system or context.knowledge:
        paragraphs = [instructions, *context.system, *knowledge.rendered(context.knowledge)]
        instructions = "\n\n".join(filter(None, paragraphs))
        standing += knowledge.corrections(context.knowledge)
    if state.config.loop.milestones:
        standing += _open_milestone(draft) + _last_complaint(draft)
    tokens = fixed_tokens(instructions, tools)
    if not (standing or state.task or state.notes or context.summaries):
        return Frame(instructions, tools, tokens)
    budget = pressure.budget(state)
    shown = state_turn.notes_that_fit(state.notes, budget)
    text = state_turn.render(
        task=state.task,
        standing=standing,
        summaries=context.summaries if with_summaries else (),
        notes=state.notes[:shown],
        footer=state_turn.footer(draft.transcript.messages, state.task, draft.run.streak),
        budget=budget,
    )
    return Frame(instructions, tools, tokens + len(text) // CHARACTERS_PER_TOKEN, text, shown)


def _open_milestone(draft: Draft) -> list[str]:
    if (phase := open_phase(draft)) is None:
        return []
    number, count = draft.run.milestones.index + 1, len(draft.state.config.loop.milestones)
    return [
        f"Milestone {number} of {count}: {phase.name}. Reply without calls to be judged.",
        *(f"It passes when: {each}" for each in phase.criteria),
        *(f"Give as evidence: {each}" for each in phase.evidence),
    ]


def _last_complaint(draft: Draft) -> list[str]:
    """Its note is shown once, and the mending may take many turns."""
    state, complaint = draft.state, draft.run.milestones.complaint
    if not complaint or any(note.text == complaint for note in state.notes):
        return []
    room = state_turn.section_size(pressure.budget(state)) // 2
    return [abridged(f"After your last answer: {complaint}", room)]
