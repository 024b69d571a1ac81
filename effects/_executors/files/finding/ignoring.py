"""Which entries git would ignore."""

import codecs
import os
from contextlib import ExitStack, suppress

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.finding.globs import Globs
from greenroom.effects._executors.files.paths import Parts, open_file, open_folder, status_of

_MAX_RULES_BYTES = 256 * 1024


@frozen
class Ignored:
    """The rules in force in a folder, strongest first, with the depths that they come from."""

    layers: tuple[tuple[int, Globs], ...] = ()

    def inside(self, folder: int, parts: Parts) -> "Ignored":
        """The rules for the entries of a folder that these rules applied to."""
        layers = self.layers
        sources: list[Parts] = [(".gitignore",)]
        if status_of(folder, ".git") is not None:
            # A repository is not bound by the rules of one around it.
            layers, sources = (), [(".git", "info", "exclude"), *sources]
        for source in sources:
            if rules := _read(folder, source):
                layers = ((len(parts), _compiled(rules, (*parts, *source))), *layers)
        return Ignored(layers)

    def covers(self, parts: Parts, *, is_folder: bool) -> bool:
        """Whether an entry of the folder is ignored."""
        for depth, globs in self.layers:
            if (verdict := globs.verdict(parts[depth:], is_folder=is_folder)) is not None:
                return verdict
        return False


def _read(folder: int, source: Parts) -> bytes:
    try:
        with ExitStack() as opened:
            for name in source[:-1]:
                folder = open_folder(folder, name)
                opened.callback(os.close, folder)
            return opened.enter_context(open_file(folder, source[-1])).read(_MAX_RULES_BYTES + 1)
    except OSError:
        # Git too goes on without rules that it cannot read, or that a link points to.
        return b""


def _compiled(rules: bytes, source: Parts) -> Globs:
    if len(rules) <= _MAX_RULES_BYTES:
        lines = rules.removeprefix(codecs.BOM_UTF8).split(b"\n")
        with suppress(ValueError):
            return Globs(line.removesuffix(b"\r") for line in lines)
    raise failure(f"{'/'.join(source)!r} is too large. Set include_ignored to do without it.")
