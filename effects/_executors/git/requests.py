"""The request to read a git repository."""

import shlex
from collections.abc import Iterable
from typing import ClassVar, Literal, TypeAlias, get_args

from attrs import field, frozen

from greenroom.effects._requests.request import EffectRequest

Operation: TypeAlias = Literal["status", "diff", "changed_files", "head"]

MAX_PATHS = 256


def _paths(paths: Iterable[str]) -> tuple[str, ...]:
    listed = (None,) if isinstance(paths, str) or not isinstance(paths, Iterable) else tuple(paths)
    if len(listed) > MAX_PATHS or not all(isinstance(path, str) for path in listed):
        raise ValueError(f'paths is a list of at most {MAX_PATHS} strings, as in ["src/app.py"].')
    return tuple(map(str, listed))


@frozen
class Git(EffectRequest):
    """Read the workspace's "status", its "diff", its "changed_files" or its "head".

    `staged` keeps to what would be committed, and `paths` to some files or folders, whose names
    are taken literally. Neither means anything for "head".
    """

    kind: ClassVar[str] = "git"

    operation: Operation = field()
    staged: bool = field(default=False, kw_only=True)
    paths: tuple[str, ...] = field(default=(), kw_only=True, converter=_paths)

    @operation.validator
    def _check_operation(self, _: object, value: object) -> None:
        if value not in get_args(Operation):
            raise ValueError(f"operation={value!r}: give one of {', '.join(get_args(Operation))}.")

    def summary(self) -> str:
        """What it reads."""
        staged = ["--staged"] if self.staged else []
        return shlex.join(["git", self.operation, *staged, *self.paths])
