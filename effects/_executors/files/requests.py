"""What may be asked of files. Paths are relative to the workspace, with `/` between names."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

from attrs import Attribute, field, frozen
from attrs.validators import deep_iterable, ge, instance_of, le, max_len, optional

from greenroom.effects._requests.request import EffectRequest
from greenroom.kernel import Risk

MAX_CHANGES = 1000
MAX_HUNKS = 10_000
MAX_PATTERN_LENGTH = 2000

_PATHS_IN_A_SUMMARY = 10

# The fields that each action needs, and those that it may have.
_FIELDS_BY_ACTION: dict[str, tuple[set[str], set[str]]] = {
    "create": ({"content"}, set()),
    "modify": ({"hunks"}, {"expected_version"}),
    "delete": (set(), {"expected_version"}),
    "rename": ({"to"}, {"hunks", "expected_version"}),
}


def _text(_: object, attribute: "Attribute[Any]", value: object) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{attribute.name} must be a str, not {type(value).__name__}.")
    if re.search("[\ud800-\udfff]", value):
        raise ValueError(f"{attribute.name} holds half a surrogate pair. Write whole characters.")


def _version(_: object, attribute: "Attribute[Any]", value: str | None) -> None:
    if value is not None and not re.fullmatch("[0-9a-f]{64}", value):
        raise ValueError(f"{attribute.name} is all 64 digits of the version that reading gave.")


def _pattern(instance: object, attribute: "Attribute[Any]", value: str) -> None:
    _text(instance, attribute, value)
    if not 0 < len(value) <= MAX_PATTERN_LENGTH or "\n" in value or "\r" in value:
        raise ValueError(
            f"{attribute.name} must be one line of 1 to {MAX_PATTERN_LENGTH} characters."
        )


def _whole(least: int, most: int = 2**53) -> list[Any]:
    return [instance_of(int), ge(least), le(most)]


@frozen
class ReadFile(EffectRequest):
    """Read text from `start_line` and `start_column`, which count from 1.

    It stops after `max_lines`, or at the last line end within `max_bytes`.
    """

    kind: ClassVar[str] = "read_file"
    least_risk: ClassVar[Risk] = Risk.LOW

    path: str = field(validator=instance_of(str))
    start_line: int = field(default=1, kw_only=True, validator=_whole(1))
    start_column: int = field(default=1, kw_only=True, validator=_whole(1))
    max_lines: int | None = field(default=None, kw_only=True, validator=optional(_whole(1)))
    max_bytes: int = field(default=64 * 1024, kw_only=True, validator=_whole(4))

    def summary(self) -> str:
        """Which file."""
        return f"read {self.path}"


@frozen
class Search(EffectRequest):
    """Find the lines that hold `query` in or under `path`. With no query, list what is there.

    `glob` is a pattern as in `.gitignore`, and `depth` the levels of folders to look at.
    `max_results` is 100 lines or 10,000 entries unless it is given.
    """

    kind: ClassVar[str] = "search"
    least_risk: ClassVar[Risk] = Risk.LOW

    query: str | None = field(default=None, validator=optional(_pattern))
    path: str = field(default="", kw_only=True, validator=instance_of(str))
    regex: bool = field(default=False, kw_only=True)
    ignore_case: bool = field(default=False, kw_only=True)
    context_lines: int = field(default=0, kw_only=True, validator=_whole(0, 100))
    glob: str | None = field(default=None, kw_only=True, validator=optional(_pattern))
    depth: int | None = field(default=None, kw_only=True, validator=optional(_whole(1)))
    include_hidden: bool = field(default=False, kw_only=True)
    include_ignored: bool = field(default=False, kw_only=True)
    max_results: int | None = field(
        default=None, kw_only=True, validator=optional(_whole(1, 10_000))
    )

    def summary(self) -> str:
        """What is looked for, and where."""
        where = self.path or "the workspace"
        return f"list {where}" if self.query is None else f"search {where} for {self.query!r}"


@frozen
class WriteFile(EffectRequest):
    """Give a file this `content`. One that exists keeps its encoding, line ends and mode.

    It fails if the file is missing and `create` is off, if it exists and `overwrite` is off, or
    if its SHA-256 is not `expected_version`.
    """

    kind: ClassVar[str] = "write_file"

    path: str = field(validator=instance_of(str))
    content: str = field(validator=_text)
    create: bool = field(default=True, kw_only=True)
    overwrite: bool = field(default=True, kw_only=True)
    expected_version: str | None = field(default=None, kw_only=True, validator=_version)

    def summary(self) -> str:
        """Which file."""
        return f"write {self.path}"


@frozen
class Hunk:
    """Replaces `old_text`, which must occur exactly once, with `new_text`."""

    old_text: str = field(validator=_text)
    new_text: str = field(validator=_text)

    def __attrs_post_init__(self) -> None:
        if not self.old_text:
            raise ValueError("old_text is empty. To insert, put a nearby line in both texts.")


def _hunks(hunks: Iterable[Hunk]) -> tuple[Hunk, ...]:
    return tuple(hunks)


@frozen
class FileChange:
    """What happens to one file: `modify` by `hunks`, `create` with `content`, `rename` `to` a new
    path (with any `hunks`), or `delete`.
    """

    path: str = field(validator=instance_of(str))
    action: Literal["create", "modify", "delete", "rename"] = "modify"
    hunks: tuple[Hunk, ...] = field(
        default=(),
        kw_only=True,
        converter=_hunks,
        validator=deep_iterable(instance_of(Hunk), max_len(MAX_HUNKS)),
    )
    content: str | None = field(default=None, kw_only=True, validator=optional(_text))
    to: str | None = field(default=None, kw_only=True, validator=optional(instance_of(str)))
    expected_version: str | None = field(default=None, kw_only=True, validator=_version)

    def __attrs_post_init__(self) -> None:
        if self.action not in _FIELDS_BY_ACTION:
            raise ValueError(f"action={self.action!r}: give one of {', '.join(_FIELDS_BY_ACTION)}.")
        needed, allowed = _FIELDS_BY_ACTION[self.action]
        names = ("hunks", "content", "to", "expected_version")
        given = {name for name in names if getattr(self, name) not in (None, ())}
        if surplus := given - needed - allowed:
            raise ValueError(f"The action {self.action!r} takes no {min(surplus)!r}.")
        if missing := needed - given:
            raise ValueError(f"The action {self.action!r} needs {min(missing)!r}.")


def _changes(changes: Iterable[FileChange]) -> tuple[FileChange, ...]:
    listed = tuple(changes)
    if not 0 < len(listed) <= MAX_CHANGES:
        raise ValueError(f"A patch holds 1 to {MAX_CHANGES} changes, not {len(listed)}.")
    return listed


@frozen
class ApplyPatch(EffectRequest):
    """Make all the `changes`, in order, or none. A `dry_run` only checks them."""

    kind: ClassVar[str] = "apply_patch"

    changes: tuple[FileChange, ...] = field(
        converter=_changes, validator=deep_iterable(instance_of(FileChange))
    )
    dry_run: bool = field(default=False, kw_only=True)

    def summary(self) -> str:
        """What happens to the first few files."""
        steps = [
            f"{change.action} {change.path}" + (f" to {change.to}" if change.to else "")
            for change in self.changes[:_PATHS_IN_A_SUMMARY]
        ]
        if more := len(self.changes) - len(steps):
            steps.append(f"and {more} more")
        return ("check: " if self.dry_run else "") + ", ".join(steps)
