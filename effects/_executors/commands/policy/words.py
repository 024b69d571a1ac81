"""Reads a command line as programs usually do."""

import posixpath
import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import Self, TypeAlias

from attrs import frozen

Argv: TypeAlias = Sequence[str]

_VERSION = re.compile(r"(?<=[a-z])[0-9][0-9.]{0,9}t?$")


def program_of(word: str) -> str:
    """The name of a program without its folder, its version or its case."""
    return _VERSION.sub("", posixpath.basename(word).lower())


def names(text: str) -> frozenset[str]:
    """A table of names, written with spaces between them."""
    return frozenset(text.split())


@frozen
class Arguments:
    """A program's `options` and `operands`, which may come in any order up to a `--`."""

    options: tuple[str, ...]
    operands: tuple[str, ...]

    @classmethod
    def of(cls, words: Argv) -> Self:
        """Sort the words. The value of an option passes for an operand."""
        mixed = list(takewhile(lambda word: word != "--", words))
        operands = [word for word in mixed if not word.startswith("-")]
        options = [word for word in mixed if word.startswith("-")]
        return cls(tuple(options), (*operands, *words[len(mixed) + 1 :]))

    def has(self, letters: str, *long_names: str) -> bool:
        """Whether one of these options is given, be it in a cluster or abbreviated."""
        for option in self.options:
            if option.startswith("--"):
                given = option[2:].partition("=")[0]
                if any(name.startswith(given) for name in long_names):
                    return True
            elif any(letter in option for letter in letters):
                return True
        return False


def after_options(words: Argv, with_values: Collection[str]) -> Argv:
    """The words from the first operand on. Each option in `with_values` takes the next word."""
    position = 0
    while position < len(words) and words[position].startswith("-"):
        position += 2 if words[position] in with_values else 1
    return words[position:]
