"""Writing and searching memory. A call that asks for either ends when the host is done."""

from attrs import evolve

from greenroom.kernel._loop import settings
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.results import IN_DOUBT, close_call
from greenroom.kernel._memory.protocol import (
    MemoryEffect,
    MemoryPersistResult,
    MemoryQueryResult,
    MemoryRecalled,
    MemoryValidationFailed,
    MemoryWritten,
    PersistMemory,
    PromotionSuggested,
    QueryMemory,
    SearchMemory,
    WriteMemory,
)
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery
from greenroom.kernel._memory.validation import HOSTS_SCOPE, flaw_in_query, flaw_in_record
from greenroom.kernel._protocol.events import PreloadHistory
from greenroom.kernel._protocol.observations import EffectFailed
from greenroom.kernel._values.messages import Message, ResultKind
from greenroom.kernel._values.text import one_line

_LONGEST_RECALL_QUERY = 1000


def write(draft: Draft, event: WriteMemory, call_id: str | None = None) -> None:
    """Check the quota, then the record, and ask the host to keep it."""
    state, policy = draft.state, draft.state.config.memory
    since_ms = state.now_ms - policy.write_seconds * 1000
    state.memory_writes = tuple(at for at in state.memory_writes if at > since_ms)
    flaw = flaw_in_record(event.record, policy)
    if policy.writes is not None and len(state.memory_writes) >= policy.writes:
        flaw = f"at most {policy.writes} may be written in {policy.write_seconds:g} seconds"
    if flaw is not None:
        draft.observe(MemoryValidationFailed(reason=flaw))
        _answer(draft, call_id, f"The memory was not kept: {flaw}.", "memory_refused")
        return
    if policy.writes is not None:
        state.memory_writes += (state.now_ms,)
    draft.ask(PersistMemory(id=draft.next_effect_id(), record=event.record, call_id=call_id))


def on_persisted(draft: Draft, effect: PersistMemory, answer: MemoryPersistResult) -> None:
    """A write that failed is reported, and not tried again."""
    if answer.failure is not None:
        draft.observe(EffectFailed(effect_id=effect.id, failure=answer.failure))
        text = f"The memory was not kept. {answer.failure.message}"
        _answer(draft, effect.call_id, text, "execution_failed")
        return
    record = effect.record
    draft.observe(MemoryWritten(record_id=answer.record_id or record.id, name=record.name))
    _answer(draft, effect.call_id, f"Remembered {record.name!r}.")


def query(draft: Draft, event: QueryMemory, call_id: str | None = None) -> None:
    """Ask the host to search, for no more hits than the policy allows."""
    if flaw := flaw_in_query(event.query):
        _answer(draft, call_id, f"Memory was not searched: {flaw}.", "input_invalid")
        return
    capped = evolve(event.query, top_k=min(event.query.top_k, draft.state.config.memory.top_k))
    draft.ask(SearchMemory(id=draft.next_effect_id(), query=capped, call_id=call_id))


def recall_for(draft: Draft, prompt: str) -> None:
    """Search for what bears on a run's first message."""
    top_k, half = draft.state.config.memory.top_k, _LONGEST_RECALL_QUERY // 2
    if len(prompt) > _LONGEST_RECALL_QUERY:  # The question may come before a long paste, or after.
        prompt = f"{prompt[:half]} {prompt[-half:]}"
    wanted = MemoryQuery(scope=HOSTS_SCOPE, text=prompt, top_k=top_k)
    query(draft, QueryMemory(query=wanted))


def on_found(draft: Draft, effect: SearchMemory, answer: MemoryQueryResult) -> None:
    """Show the hits: as the result of the call that asked, or else as messages."""
    if answer.failure is not None:
        draft.observe(EffectFailed(effect_id=effect.id, failure=answer.failure))
        text = f"Memory could not be searched. {answer.failure.message}"
        _answer(draft, effect.call_id, text, "execution_failed")
        return
    for hit in answer.hits:
        id, name, count = hit.record.id, hit.record.name, hit.record.recall_count + 1
        draft.observe(MemoryRecalled(record_id=id, name=name, recall_count=count))
        if count == draft.state.config.memory.promote_after:
            draft.observe(PromotionSuggested(record_id=id, name=name, recall_count=count))
    texts = [_labelled(hit) for hit in answer.hits]
    if effect.call_id is not None:
        _answer(draft, effect.call_id, "\n\n".join(texts) or "Nothing was found.")
    else:
        shown = _shown_in_this_run(draft)
        messages = tuple(Message("user", t, code="memory") for t in texts if t not in shown)
        settings.preload(draft, PreloadHistory(messages=messages))


def _shown_in_this_run(draft: Draft) -> set[str]:
    """Agents that hand off to one another may recall the same records."""
    run = draft.state.run
    if run is None or run.task_position is None or not draft.state.speaker:
        return set()
    since = (each for each in draft.transcript.entries() if each.position > run.task_position)
    return {each.message.text for each in since if each.message.code == "memory"}


def abandon(draft: Draft, effect: MemoryEffect) -> None:
    """Close the call that waited for an effect which was cut short."""
    if effect.call_id is not None:
        close_call(draft, effect.call_id, IN_DOUBT, ResultKind.IN_DOUBT, "cancelled")


def _answer(draft: Draft, call_id: str | None, text: str, code: str | None = None) -> None:
    if call_id is not None:
        close_call(draft, call_id, text, ResultKind.FAILED if code else ResultKind.OK, code)


def _labelled(hit: MemoryHit) -> str:
    record = hit.record
    label = f"Memory of trust {record.trust}, score {hit.score:.2f}: {record.id}, {record.name!r}"
    # Indented, so that its content cannot pass for the label of a more trusted one.
    return "\n  ".join([f"[{one_line(label, 500)}]", *record.content.splitlines()])
