"""Results enter the prompt capped, each by itself and those of a turn together."""

from attrs import evolve

from greenroom.kernel._context import shortening
from greenroom.kernel._context.protocol import SpoolLargeResult
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import State
from greenroom.kernel._values.history import Entry
from greenroom.kernel._values.messages import Message
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN

_SHARE_OF_A_RESULT = 1 / 8
_SHARE_OF_A_TURN = 1 / 4
_MOST_BYTES_PER_CHARACTER = 4


def result_cap(state: State) -> int:
    """The most bytes of one result that a model is shown."""
    return min(state.config.context.spool_bytes, _bytes_in(state, _SHARE_OF_A_RESULT))


def _bytes_in(state: State, share: float) -> int:
    return int(pressure.budget(state) * share) * CHARACTERS_PER_TOKEN


def append_results(draft: Draft, results: list[Message]) -> None:
    """Add a turn's results to the transcript. The host is to keep any that is cut short."""
    state, transcript, each = draft.state, draft.transcript, result_cap(draft.state)
    if sum([len(result.text) for result in results]) * _MOST_BYTES_PER_CHARACTER <= each:
        for result in results:
            transcript.append(result)
        return
    entries = [Entry(at, result) for at, result in enumerate(results, transcript.count)]
    shown = shortening.capped(
        entries,
        each=each,
        together=_bytes_in(state, _SHARE_OF_A_TURN),
        preview=min(state.config.context.preview_bytes, _bytes_in(state, _SHARE_OF_A_RESULT / 2)),
    )
    for result, entry in zip(results, shown, strict=True):
        transcript.append(entry.message, shortened=entry.shortened)
        if entry.shortened:
            chore = SpoolLargeResult(
                id="",
                position=entry.position,
                call_id=result.call_id or "",
                tool=result.tool or "",
                output=result.text,
            )
            state.chores += (chore,)
            state.context = evolve(state.context, offers_reading=True)
