"""The host's changes to instructions, knowledge and the task."""

from attrs import evolve

from greenroom.kernel._context import knowledge, state_turn
from greenroom.kernel._context.knowledge import Known
from greenroom.kernel._context.protocol import (
    AddKnowledge,
    AddSystemMessage,
    KnowledgeBudgetExceeded,
    KnowledgeSwept,
    PageIn,
    RemoveKnowledge,
    TaskUpdated,
    UpdateTask,
)
from greenroom.kernel._context.task import Task, updated
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.draft import Draft

_MESSAGES_SEARCHED_FOR_USES = 200


def add_system_message(draft: Draft, event: AddSystemMessage) -> None:
    """Add a paragraph to the instructions."""
    context = draft.state.context
    draft.state.context = evolve(context, system=(*context.system, event.content))


def add(draft: Draft, event: AddKnowledge) -> None:
    """Add an entry, or stage its replacement."""
    _change(draft, knowledge.with_entry(draft.state.context.knowledge, event.entry))


def page_in(draft: Draft, event: PageIn) -> None:
    """Add several."""
    known = draft.state.context.knowledge
    for entry in event.entries:
        known = knowledge.with_entry(known, entry)
    _change(draft, known)


def remove(draft: Draft, event: RemoveKnowledge) -> None:
    """Stage the removal of an entry."""
    _change(draft, knowledge.without_key(draft.state.context.knowledge, event.key))


def update_task(draft: Draft, event: UpdateTask) -> None:
    """Change the task."""
    draft.state.task = updated(draft.state.task, event.update)
    draft.observe(TaskUpdated(task=draft.state.task or Task()))


def sweep(draft: Draft) -> None:
    """At a boundary, apply what was staged."""
    context = draft.state.context
    if removed := tuple(each.shown.key for each in context.knowledge if each.leaving):
        draft.observe(KnowledgeSwept(removed=removed))
    known = knowledge.swept(context.knowledge)
    draft.state.context = evolve(context, knowledge=known, warned_of_knowledge=False)


def keep_to_budget(draft: Draft) -> None:
    """Mark entries for removal while knowledge is over its share of the window."""
    state, context = draft.state, draft.state.context
    allowed = int(state.config.context.knowledge_share * pressure.budget(state))
    tokens = sum(each.tokens for each in context.knowledge if not each.leaving)
    if not allowed or tokens <= allowed:
        return
    if not context.warned_of_knowledge:
        draft.observe(KnowledgeBudgetExceeded(tokens=tokens, budget=allowed))
    recent = draft.transcript.messages[-_MESSAGES_SEARCHED_FOR_USES:]
    known = knowledge.within(context.knowledge, allowed, recent)
    state.context = evolve(context, knowledge=known, warned_of_knowledge=True)


def _change(draft: Draft, known: tuple[Known, ...]) -> None:
    state = draft.state
    state.context = evolve(state.context, knowledge=known)
    # A model is told of staged changes in the state turn. Too many to tell must not wait.
    told = sum(map(len, knowledge.corrections(known)))
    if told > state_turn.section_size(pressure.budget(state)) // 2:
        sweep(draft)
