"""What the ledger and the idempotency keys learn from a session's steps."""

from greenroom.effects._idempotency.records import EndKey, Replay, ending
from greenroom.effects._ledger.entries import LedgerEntry, outcome_entry
from greenroom.effects._stores.records import Record, effect_id_of
from greenroom.kernel import Message, MessageAdded, ToolSpec


class Bookkeeper:
    """Gathers the outcomes of tool calls, to be stored in the same append as their results.

    Every call ends as a message, whether a job, a person, a cancel or a crash ended it.
    `claimants` are the open calls that may hold an idempotency key.
    """

    __slots__ = ("_entries", "_key_ends", "claimants")

    def __init__(self) -> None:
        self.claimants: tuple[str, ...] = ()
        self._entries: tuple[LedgerEntry, ...] = ()
        self._key_ends: tuple[EndKey, ...] = ()

    def note(self, record: Record, tools: tuple[ToolSpec, ...]) -> None:
        """Take in one step."""
        for observation in record.observations:
            if type(observation) is MessageAdded and observation.message.role == "tool":
                self._note_result(observation.message, record, tools)

    def take(self) -> tuple[tuple[LedgerEntry, ...], tuple[EndKey, ...]]:
        """All that has gathered since the last time."""
        gathered = self._entries, self._key_ends
        self._entries = self._key_ends = ()
        return gathered

    def _note_result(self, message: Message, record: Record, tools: tuple[ToolSpec, ...]) -> None:
        assert message.call_id is not None and message.result is not None
        spec = next((spec for spec in tools if spec.name == message.tool), None)
        if spec is not None and spec.sub_agent:
            return  # Its session has a chain of its own.
        effect_id = effect_id_of(record.run_id, message.call_id)
        self._entries += (outcome_entry(spec, effect_id, record.at_ms, message.code),)
        if message.call_id in self.claimants:
            self.claimants = tuple(each for each in self.claimants if each != message.call_id)
            replay = Replay(text=message.text, code=message.code, images=message.images)
            harmless = message.nothing_happened
            end = ending(effect_id, record.at_ms, message.result, replay, nothing_happened=harmless)
            self._key_ends += (end,)
