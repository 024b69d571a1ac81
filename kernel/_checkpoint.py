"""A kernel at rest. It refers to messages by position, so that each is stored only once."""

from collections.abc import Iterable

from attrs import frozen

from greenroom.kernel._loop.state import State
from greenroom.kernel._protocol.faults import FaultCode, FaultError
from greenroom.kernel._values.history import Entry, Transcript
from greenroom.kernel._values.messages import Message


@frozen(kw_only=True)
class Layout:
    """What compaction has left: the messages at `settled`, and all from `since` on.

    The `stand_ins` are shown in place of some of those.
    """

    settled: tuple[int, ...]
    since: int
    stand_ins: tuple[Entry, ...]
    replies_left_out: int


@frozen
class Checkpoint:
    """A kernel's state when its conversation had `message_count` messages, without those.

    What is in it is private. Keep it with `to_json`: a pickle would not outlast the release.
    """

    _state: State
    message_count: int
    _layout: Layout | None = None

    @property
    def step_seq(self) -> int:
        """The number of the last step that it covers."""
        return self._state.step_seq

    @property
    def spans(self) -> tuple[range, ...]:
        """The positions of the messages that it refers to, in order."""
        if self._layout is None:
            return (range(self.message_count),)
        held = {entry.position for entry in self._layout.stand_ins}
        return _spans(at for at in _positions(self._layout, self.message_count) if at not in held)


def checkpoint_of(state: State, transcript: Transcript) -> Checkpoint:
    """The checkpoint of a state that nothing else holds."""
    if not (transcript.since or transcript.shortened):
        return Checkpoint(state, transcript.count)
    layout = Layout(
        settled=transcript.settled,
        since=transcript.since,
        stand_ins=tuple(entry for entry in transcript.entries() if entry.shortened),
        replies_left_out=transcript.replies_left_out,
    )
    return Checkpoint(state, transcript.count, layout)


def transcript_of(checkpoint: Checkpoint, messages: list[Message]) -> Transcript:
    """The transcript, from the messages with or without their stand-ins. Raises `FaultError`."""
    layout, wanted = checkpoint._layout, checkpoint.message_count
    if layout is not None:
        positions = _positions(layout, checkpoint.message_count)
        wanted = len(positions)
        if len(messages) == wanted - len(layout.stand_ins):
            held, given = {e.position: e.message for e in layout.stand_ins}, iter(messages)
            messages = [held.get(at) or next(given) for at in positions]
    if len(messages) != wanted:
        problem = f"the checkpoint refers to {wanted} messages, not {len(messages)}"
        raise FaultError(FaultCode.SNAPSHOT_INCOMPATIBLE, problem)
    transcript = Transcript(messages)
    if layout is not None:
        transcript.count, transcript.settled = checkpoint.message_count, layout.settled
        transcript.shortened = tuple(entry.position for entry in layout.stand_ins)
        transcript.replies_left_out = layout.replies_left_out
    return transcript


def _positions(layout: Layout, count: int) -> list[int]:
    return [*layout.settled, *range(layout.since, count)]


def _spans(positions: Iterable[int]) -> tuple[range, ...]:
    spans: list[range] = []
    for position in positions:
        if spans and spans[-1].stop == position:
            spans[-1] = range(spans[-1].start, position + 1)
        else:
            spans.append(range(position, position + 1))
    return tuple(spans)
