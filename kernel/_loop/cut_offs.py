"""Answers that run into the limit on a reply's length."""

from greenroom.kernel._loop.draft import Draft

_CARRY_ON = "Your reply was cut off. Go on from exactly where it stopped, and repeat nothing."


def carries_on(draft: Draft) -> bool:
    """Ask for the rest of an answer that was cut off, unless that has been tried enough."""
    run = draft.run
    if run.cut_offs >= draft.state.config.loop.cut_off_retries:
        return False
    run.cut_offs += 1
    draft.note(_CARRY_ON)
    return True


def give_up(draft: Draft) -> None:
    """Let the next reply be a new answer, and not the rest of the one that was cut off."""
    draft.run.cut_offs = 0
    draft.state.notes = tuple(note for note in draft.state.notes if note.text != _CARRY_ON)
