"""What the command was asked to try, in a form that can be sent to another process."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from attrs import frozen

from greenroom.simulation._asyncio.libraries import Libraries

Cases: TypeAlias = range | list[str]
"""Seeds, or the points of a sweep."""


@frozen(kw_only=True)
class Study:
    """A sweep runs under the first of `seeds`.

    With `faults=None`, each seed draws its own, of all kinds but those it is `without`.
    """

    target: str
    seeds: range
    faults: tuple[str, ...] | None
    without: tuple[str, ...]
    sweep: str | None
    approve: str | None
    libraries: Libraries
    recording: Path | None
    record: bool

    def replay_command(self, seed: int, faults: Sequence[str]) -> str:
        """The shell command that repeats one run of this study, and pays for no request."""
        words = ["greenroom", "simulate", self.target, "--seed", str(seed)]
        for fault in faults:
            words += ["--fault", fault]
        if not faults:
            words.append("--no-faults")
        if self.approve:
            words += ["--approve", self.approve]
        if self.libraries.option:
            words += ["--runs-on", self.libraries.option]
        if self.recording:
            words += ["--recording", str(self.recording)]
        return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    # A fault names a task, whose name may hold anything. The shell must get it, not the terminal.
    spelled = (
        each if each.isprintable() and each not in "\\'" else _as_bytes(each) for each in word
    )
    return f"$'{''.join(spelled)}'"


def _as_bytes(character: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))
