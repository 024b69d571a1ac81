"""What the ledger, the idempotency keys, the doubts and the feed learn from a session's steps."""

from collections.abc import Iterable

from greenroom.effects._idempotency.records import EndKey, KeyState, Replay, ending
from greenroom.effects._ledger.entries import LedgerEntry, outcome_entry
from greenroom.effects._stores.records import Doubt, Record, StoredSession, effect_id_of
from greenroom.kernel import (
    Effect,
    ExecuteTool,
    Kernel,
    Message,
    MessageAdded,
    ResultKind,
    RunFinished,
    ToolGated,
)
from greenroom.kernel._loop.results import without_edit_note


class Bookkeeper:
    """Gathers the outcomes of tool calls, to be stored in the same append as their results.

    Every call ends as a message, whether a job, a person, a cancel or a crash ended it.
    `claimants` are the open calls that may hold an idempotency key, and `calls` those that may
    have started, as they would run. It `has_news` for the feed, and `asks` if that is an approval.
    """

    __slots__ = ("asks", "calls", "claimants", "doubts", "entries", "has_news", "key_ends")

    def __init__(self, stored: StoredSession, pending: Iterable[Effect]) -> None:
        self.calls = {each.call.id: each.call for each in pending if isinstance(each, ExecuteTool)}
        # Which of the calls that started in an earlier life claimed a key is not known.
        self.claimants = tuple(sorted(stored.intents))
        self.entries: tuple[LedgerEntry, ...] = ()
        self.key_ends: tuple[EndKey, ...] = ()
        self.doubts: tuple[Doubt, ...] = ()
        self.has_news = self.asks = False

    def note(self, record: Record, effects: Iterable[Effect], kernel: Kernel) -> None:
        """Take in one step, and the effects that it asked for."""
        for effect in effects:
            if type(effect) is ExecuteTool:
                self.calls[effect.call.id] = effect.call
        for observation in record.observations:
            if type(observation) is MessageAdded:
                if observation.message.role == "tool":
                    self._note_result(observation.message, record, kernel)
            elif type(observation) is ToolGated:
                self.has_news = self.asks = True
            elif type(observation) is RunFinished:
                self.has_news = True

    def clear(self) -> None:
        """Drop what has been handed to the store."""
        self.entries = self.key_ends = self.doubts = ()
        self.has_news = self.asks = False

    def _note_result(self, message: Message, record: Record, kernel: Kernel) -> None:
        assert message.call_id is not None and message.result is not None
        spec = kernel.tool(message.tool or "")
        if spec is not None and spec.sub_agent:
            return  # Its session has a chain of its own.
        effect_id = effect_id_of(record.run_id, message.call_id)
        entry = outcome_entry(spec, effect_id, record.at_ms, message.code)
        self.entries += (entry,)
        in_doubt = message.result is ResultKind.IN_DOUBT
        if message.call_id in self.claimants:
            self.claimants = tuple(each for each in self.claimants if each != message.call_id)
            text = without_edit_note(message.text)
            replay = Replay(text=text, code=message.code, images=message.images)
            harmless = message.nothing_happened
            end = ending(effect_id, record.at_ms, message.result, replay, nothing_happened=harmless)
            self.key_ends += (end,)
            in_doubt = end.state is KeyState.IN_DOUBT
        call = self.calls.pop(message.call_id, None)
        # Nobody could tell more about one of the runtime's own tools than the runtime can.
        if in_doubt and call is not None and not (spec and spec.meta):
            doubt = Doubt(
                id=effect_id,
                run_id=record.run_id,
                call=call,
                capability=entry.capability,
                code=message.code or "",
                at_ms=record.at_ms,
            )
            self.doubts += (doubt,)
            self.has_news = True
