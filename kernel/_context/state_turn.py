"""The message that ends a prompt with all that changes from call to call."""

from collections.abc import Sequence
from itertools import islice

from attrs import frozen

from greenroom.kernel._context.task import Task, described
from greenroom.kernel._values.messages import Message
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN, clipped, one_line

SUMMARIES_SHOWN = 3

_SHARE_OF_A_SECTION = 0.1
_MOST_SUMMARY_CHARACTERS = 12_000
_ACTIONS_SHOWN = 3
_OPENING = "[State of the task, kept by the runtime. The user did not write this.]"


@frozen
class Note:
    """One line for a model, dropped once it is seen. A `lasting` one outlives its run."""

    text: str
    lasting: bool = False


def section_size(budget: int) -> int:
    """The most characters that notes may take, and the task as well."""
    return int(budget * _SHARE_OF_A_SECTION) * CHARACTERS_PER_TOKEN


def summary_size(budget: int) -> int:
    """The most characters that all the summaries may take."""
    return min(section_size(budget), _MOST_SUMMARY_CHARACTERS)


def notes_that_fit(notes: Sequence[Note], budget: int) -> int:
    """How many of the oldest notes one prompt shows: at least one, however long."""
    room = section_size(budget)
    for count, note in enumerate(notes):
        room -= len(note.text) + 1
        if room < 0:
            return max(1, count)
    return len(notes)


def render(
    *,
    task: Task | None,
    standing: Sequence[str],
    summaries: Sequence[str],
    notes: Sequence[Note],
    footer: Sequence[str],
    budget: int,
) -> str:
    """The state turn, or nothing if there is nothing to show. `standing` goes with the task."""
    size = section_size(budget)
    sections = [
        _summaries(summaries, summary_size(budget)),
        clipped("\n".join([*standing, *(described(task) if task else ())]), size),
        clipped("\n".join(note.text for note in notes), size),
    ]
    if not any(sections):
        return ""
    return "\n".join(filter(None, [_OPENING, *sections, clipped("\n".join(footer), size // 4)]))


def _summaries(summaries: Sequence[str], room: int) -> str:
    shown: list[str] = []
    for summary in reversed(summaries):
        if shown and len(summary) > room:
            break
        shown.insert(0, clipped(summary, room))
        room -= len(summary) + 1
    return "\n".join(["Summary of what is no longer shown:", *shown]) if shown else ""


def footer(messages: Sequence[Message], task: Task | None, repeats: int) -> list[str]:
    """Reminders for the very end of the prompt, where they count most."""
    lines = []
    if repeats > 1:
        lines.append(f"You have made the same calls {repeats} times in a row.")
    if task and task.plan and 0 < (task.current_step or 1) <= len(task.plan):
        lines.append(f"Next: {one_line(task.plan[(task.current_step or 1) - 1], 120)}")
    if task and task.directives:
        lines.append(f"Remember: {one_line(task.directives[-1], 120)}")
    calls = (call for message in reversed(messages[-64:]) for call in reversed(message.calls))
    if names := [one_line(call.name, 40) for call in islice(calls, _ACTIONS_SHOWN)]:
        lines.append(f"Last actions: {', '.join(reversed(names))}")
    return lines
