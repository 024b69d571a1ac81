"""The state of a task, which a model is shown afresh at the end of each prompt."""

from collections.abc import Iterable

from attrs import asdict, evolve, field, frozen, validators

from greenroom.kernel._values import checks

_DIRECTIVES_KEPT = 8


_texts = validators.optional(checks.texts(100, 2000))
_text = checks.text(10_000, blank=True, optional=True)


def _listed(values: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if values is None else checks.listed(values)


@frozen(kw_only=True)
class Task:
    """What is to be done and how far it has come. As an update, it leaves a None field alone.

    `current_step` counts the steps of the `plan` from 1. The results of the calls in
    `preserved_refs` are not compacted. An update adds to the `directives`, of which 8 are kept.
    """

    criteria: tuple[str, ...] | None = field(default=None, converter=_listed, validator=_texts)
    plan: tuple[str, ...] | None = field(default=None, converter=_listed, validator=_texts)
    current_step: int | None = field(default=None, validator=checks.whole(optional=True))
    progress: str | None = field(default=None, validator=_text)
    scratchpad: str | None = field(default=None, validator=_text)
    blocked_on: tuple[str, ...] | None = field(default=None, converter=_listed, validator=_texts)
    preserved_refs: tuple[str, ...] | None = field(
        default=None, converter=_listed, validator=_texts
    )
    directives: tuple[str, ...] | None = field(default=None, converter=_listed, validator=_texts)


def updated(task: Task | None, update: Task) -> Task | None:
    """`task` with the fields that `update` gives, or None if nothing is left in it."""
    task = task or Task()
    given = asdict(update, recurse=False, filter=lambda _, value: value is not None)
    if update.directives:
        earlier = [each for each in task.directives or () if each not in update.directives]
        given["directives"] = (*earlier, *update.directives)[-_DIRECTIVES_KEPT:]
    task = evolve(task, **{name: value or None for name, value in given.items()})
    return None if task == Task() else task


def described(task: Task) -> list[str]:
    """The lines that show a task, the most binding first."""
    lines = [f"Directive: {each}" for each in reversed(task.directives or ())]
    lines += [f"Done when: {each}" for each in task.criteria or ()]
    for number, step in enumerate(task.plan or (), 1):
        lines.append(f"Step {number}{' (now)' if number == task.current_step else ''}: {step}")
    lines += [f"Blocked on: {each}" for each in task.blocked_on or ()]
    if task.progress:
        lines.append(f"Progress: {task.progress}")
    if task.scratchpad:
        lines.append(f"Scratchpad: {task.scratchpad}")
    return lines
