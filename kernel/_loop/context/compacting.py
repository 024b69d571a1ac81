"""When to compact, and how far. Each compaction costs the provider's cache, so each must last."""

from attrs import evolve

from greenroom.kernel._context import state_turn, summaries
from greenroom.kernel._context.compaction import Compaction, Room
from greenroom.kernel._context.protocol import (
    ArchivePageOut,
    Compressed,
    ForceCompact,
    WriteSummary,
)
from greenroom.kernel._context.settings import Tier, threshold_of, tier_for
from greenroom.kernel._context.task import Task, updated
from greenroom.kernel._context.units import flattened
from greenroom.kernel._loop.context import knowing, pressure
from greenroom.kernel._loop.context.frames import Frame
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._values.messages import estimate_tokens
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN

# What a compaction may add besides a summary: `read_result`, and the rest of the state turn.
_HEADROOM_TOKENS = 110
_SHARE_GIVEN_TO_A_SUMMARISER = 0.7
_MOST_SHARE_OF_A_USUAL_MESSAGE = 1 / 8


def force(draft: Draft, event: ForceCompact) -> None:
    """Compact before the next model call, since a prompt in flight must not change."""
    draft.state.context = evolve(draft.state.context, forced=True)


def make_room(draft: Draft, frame: Frame) -> bool:
    """Compact if it is time to, and say whether the prompt has changed."""
    state, context, settings = draft.state, draft.state.context, draft.state.config.context
    share = (frame.tokens + draft.transcript.tokens + state.correction) / pressure.budget(state)
    idle = settings.idle_minutes
    has_idled = bool(idle and 0 < state.replied_ms <= state.now_ms - idle * 60_000)
    if share <= settings.thresholds[0] and not (context.forced or has_idled):
        return False
    tier = Tier.AUTO if context.forced else tier_for(share, settings)
    if tier is not None and tier.archives:
        has_just_done_so = context.compacted_at == draft.transcript.count
        if has_just_done_so and share <= 1 and not context.forced:
            return False
        _archive(draft, frame, tier)
        return True
    if has_idled:
        state.replied_ms = 0
        compaction, _ = _begin(draft, frame.tokens, frame)
        compaction.micro()  # The cache has gone cold, so this is free.
        return _commit(draft, frame, compaction)
    return tier is not None and tier.rank > context.tried_rank and _shorten(draft, frame, tier)


def _shorten(draft: Draft, frame: Frame, tier: Tier) -> bool:
    state = draft.state
    compaction, room = _begin(draft, frame.tokens, frame)
    wanted = _room_wanted(draft)
    compaction.run(tier, min(room.at(state.config.context.target), compaction.tokens - wanted))
    pays = draft.transcript.tokens - compaction.tokens >= max(1, wanted)
    is_relieved = pays and compaction.tokens <= room.at(state.config.context.thresholds[0])
    state.context = evolve(state.context, tried_rank=0 if is_relieved else tier.rank)
    return pays and _commit(draft, frame, compaction)


def _archive(draft: Draft, frame: Frame, tier: Tier) -> None:
    state, settings = draft.state, draft.state.config.context
    size = state_turn.summary_size(pressure.budget(state))
    growth = size - min(size, sum(map(len, state.context.summaries)))
    leaving = sum(each.tokens for each in state.context.knowledge if each.leaving)
    fixed = frame.tokens + growth // CHARACTERS_PER_TOKEN + _HEADROOM_TOKENS - leaving
    compaction, room = _begin(draft, fixed, frame)
    compaction.cut_outsized()
    if state.context.forced:
        compaction.run(tier, 0)
    elif compaction.tokens > room.at(settings.target):
        lasting = room.at(threshold_of(Tier.COLLAPSE, settings)) - _room_wanted(draft)
        compaction.run(tier, min(room.at(settings.target), lasting))
        pressure.raise_ceiling(state)
    knowing.sweep(draft)
    count = draft.transcript.count
    state.context = evolve(state.context, forced=False, tried_rank=0, compacted_at=count)
    if compaction.archived:
        _page_out(draft, compaction, size)
    if compaction.action is Tier.RENEWAL:
        state.task = state.task and updated(state.task, Task(scratchpad=""))
        state.signals = evolve(state.signals, keys=())
    _commit(draft, frame, compaction)


def _begin(draft: Draft, fixed: int, frame: Frame) -> tuple[Compaction, Room]:
    """The budget is put in terms of our estimates, which the tiers count in."""
    state, entries = draft.state, draft.transcript.entries()
    estimate = frame.tokens + draft.transcript.tokens
    budget = pressure.budget(state) * estimate // max(1, estimate + state.correction)
    room, task = Room(budget=budget, fixed=fixed), state.task or Task()
    goal = [entry.message.text for entry in entries if entry.position == draft.run.task_position]
    compaction = Compaction(
        entries,
        state.config.context,
        room,
        task_position=draft.run.task_position,
        concerns="\n".join([*(task.criteria or ()), *(task.directives or ()), *goal]),
        preserved=task.preserved_refs or (),
    )
    return compaction, room


def _room_wanted(draft: Draft) -> int:
    """The tokens that `warm_calls` more calls would add, at the rate since the last compaction."""
    fresh = draft.transcript.messages[len(draft.transcript.settled) :]
    calls = sum(message.role == "assistant" for message in fresh)
    # One vast message says little about those to come.
    most = int(pressure.budget(draft.state) * _MOST_SHARE_OF_A_USUAL_MESSAGE)
    tokens = sum(min(most, estimate_tokens(message)) for message in fresh)
    return draft.state.config.context.warm_calls * tokens // max(1, calls)


def _page_out(draft: Draft, compaction: Compaction, summary_size: int) -> None:
    state, earlier = draft.state, draft.state.context.summaries
    archived = tuple(entry.message for entry in compaction.archived)
    if state.config.model_summaries and draft.run.spent is None:
        size = int(pressure.budget(state) * _SHARE_GIVEN_TO_A_SUMMARISER) * CHARACTERS_PER_TOKEN
        known = "".join(f"summary so far: {summary}\n" for summary in earlier)
        text = known + summaries.transcribed(archived, size - len(known))
        state.chores += (WriteSummary(id="", text=text, max_characters=summary_size),)
    kept = (*earlier, summaries.keyword_summary(archived, summary_size // 2))
    state.context = evolve(state.context, summaries=kept[-state_turn.SUMMARIES_SHOWN :])
    page_out = ArchivePageOut(
        id="",
        action=compaction.action or Tier.COLLAPSE,
        positions=tuple(entry.position for entry in compaction.archived),
        archived=archived,
    )
    state.chores += (page_out,)


def _commit(draft: Draft, frame: Frame, compaction: Compaction) -> bool:
    if compaction.action is None:
        return False
    state, old = draft.state, draft.transcript
    new = draft.transcript = old.reduced_to(flattened(compaction.units))
    before, after = frame.tokens + old.tokens, frame.tokens + new.tokens
    pressure.rescale(state, before, after)
    if new.shortened:
        state.context = evolve(state.context, offers_reading=True)
    pairs = enumerate(zip(old.messages, new.messages, strict=False))
    compressed = Compressed(
        action=compaction.action,
        tokens_before=before,
        tokens_after=after,
        archived=len(compaction.archived),
        invalidates_prefix_at=next((at for at, (a, b) in pairs if a != b), len(new.messages)),
    )
    draft.observe(compressed)
    return True
