"""The request to run a program."""

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import ClassVar

from attrs import field, frozen

from greenroom.effects._executors.options import checked_env
from greenroom.effects._requests.request import EffectRequest

MAX_WORDS = 4096
# Linux takes no single argument that is longer.
MAX_ARGV_BYTES = 128 * 1024 - 1


def checked_argv(argv: Iterable[str]) -> tuple[str, ...]:
    """A program and its arguments, if the system can take them. Raises ValueError."""
    words = () if isinstance(argv, str) or not isinstance(argv, Iterable) else tuple(argv)
    if not 0 < len(words) <= MAX_WORDS or not all(isinstance(word, str) for word in words):
        raise ValueError(f'argv is a list of 1 to {MAX_WORDS} strings, as in ["ls", "-l"].')
    if sum(_size(word) for word in words) > MAX_ARGV_BYTES:
        raise ValueError(f"argv is over {MAX_ARGV_BYTES} bytes. Put long input in a file.")
    if not words[0] or words[0].startswith("-"):
        raise ValueError(f'argv must start with a program, as in ["ls", "-l"], not {words[0]!r}.')
    return words


def _size(text: str) -> int:
    try:
        encoded = os.fsencode(text)
    except UnicodeEncodeError:
        raise ValueError("argv holds a character that the system cannot write.") from None
    if b"\0" in encoded:
        raise ValueError("argv holds a NUL, which no program can be given.")
    return len(encoded)


@frozen
class ExecuteCommand(EffectRequest):
    """Run `argv`, with no shell, terminal or input, in the workspace's folder `cwd`.

    `env` adds variables. It is shown to the approver and stored, so secrets belong in
    `Workspace(env=)`. The effect succeeds whatever the program's exit code.
    """

    kind: ClassVar[str] = "execute_command"

    argv: tuple[str, ...] = field(converter=checked_argv)
    cwd: str = field(default="", kw_only=True)
    env: Mapping[str, str] = field(factory=dict, kw_only=True, converter=checked_env)

    def summary(self) -> str:
        """The command, as one would type it."""
        settings = [f"{name}={value}" for name, value in self.env.items()]
        place = f" in {shlex.quote(self.cwd)}" if self.cwd else ""
        return f"run {shlex.join([*settings, *self.argv])}{place}"
