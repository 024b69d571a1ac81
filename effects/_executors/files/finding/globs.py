"""Patterns as in `.gitignore`.

pathspec translates them, and RE2 runs them: a model may write a `.gitignore`, and `*a*a*a*a*a*b`
would hold `re`, and with it the whole process, for hours.
"""

import os
import re
from collections.abc import Iterable

import re2  # type: ignore[import-untyped]
from attrs import frozen
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from greenroom.effects._executors.files.paths import Parts

# pathspec lets a pattern match all that lies under a folder, where git judges each entry alone.
# It makes a difference to `!folder`. So patterns and paths get a last name that no file can have.
_END = b"/\0"
_UNESCAPED_TRAILING_SPACES = re.compile(rb"(?<![\\ ]) +$|(?<=\\ ) +$")
_MAX_MEMORY_BYTES = 32 * 1024 * 1024


@frozen
class _Rule:
    selects: bool
    folders_only: bool


class Globs:
    """Lines of patterns, of which the last that matches decides. Like git, it skips bad ones.

    Raises ValueError if they are too many to compile.
    """

    def __init__(self, lines: Iterable[bytes]) -> None:
        options = re2.Options()
        # Git compares bytes.
        options.encoding = re2.Options.Encoding.LATIN1
        options.dot_nl = True
        options.log_errors = False
        options.max_mem = _MAX_MEMORY_BYTES
        self._set = re2.Set.SearchSet(options)
        self._rules: list[_Rule] = []
        for line in lines:
            self._add(_UNESCAPED_TRAILING_SPACES.sub(b"", line))
        try:
            self._set.Compile()
        except re2.error as error:
            raise ValueError("too many patterns") from error

    def verdict(self, parts: Parts, *, is_folder: bool) -> bool | None:
        """True if the entry is selected, False if a `!` pattern exempts it, or else None."""
        matched = self._set.Match(os.fsencode("/".join(parts)) + _END) or ()
        rules = (self._rules[index] for index in sorted(matched, reverse=True))
        return next((rule.selects for rule in rules if is_folder or not rule.folders_only), None)

    def _add(self, line: bytes) -> None:
        glob = line.removeprefix(b"!").removesuffix(b"/")
        if not glob or line.startswith(b"#"):
            return
        anchored = b"/" + glob.removeprefix(b"/") if b"/" in glob else b"**/" + glob
        if anchored.endswith(b"/**"):
            anchored += b"/*"
        try:
            expression, _ = GitIgnoreSpecPattern.pattern_to_regex(anchored + _END)
            if expression is None:
                return
            self._set.Add(expression)
        except (ValueError, re2.error):
            return
        self._rules.append(_Rule(not line.startswith(b"!"), line.endswith(b"/")))
