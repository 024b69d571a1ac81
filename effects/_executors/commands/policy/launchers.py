"""Finds the commands that a command would start in its turn."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, groupby, takewhile

from greenroom.effects._executors.commands.policy.words import (
    Arguments,
    Argv,
    after_options,
    names,
    program_of,
)

SHELLS = names("sh ash bash csh dash fish ksh mksh tcsh zsh pwsh powershell")

# Programs that run the rest of their arguments, with those of their options that take a value.
_WRAPPERS = {
    "busybox": "",
    "command": "",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "flock": "-w -E --timeout",
    "ionice": "-c -n --class --classdata",
    "nice": "-n --adjustment",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "taskset": "",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
_WITH_AN_OPERAND_FIRST = names("flock taskset timeout")
_WITH_RUN = names("hatch pdm pipenv poetry uv")
_RUN_OPTIONS = names("-p --python --with --extra --group --project --directory")
_FIND_ACTIONS = names("-exec -execdir -ok -okdir")
_KEYWORDS = names("! { do elif else eval if then until while")
_SEPARATORS = ";&|()`\n"
_ASSIGNMENT = re.compile(r"\w+=")
_SPLIT_STRING = re.compile(r"-[iv0]*S|--s[a-z-]*=?")


def launched_by(argv: Argv) -> list[Argv]:
    """The commands in the arguments of a shell or a wrapper, as far as they can be made out."""
    program, words = program_of(argv[0]), argv[1:]
    commands: list[Argv] = []
    if program in SHELLS and Arguments.of(words).has("c", "command"):
        commands += (each for script in Arguments.of(words).operands for each in _parsed(script))
    if program in _WRAPPERS:
        rest = after_options(words, names(_WRAPPERS[program]))
        if program == "env" and (script := _split_string(words)) is not None:
            commands += ([program, *each] for each in _parsed(script))
        else:
            commands.append(_bare(rest[1:] if program in _WITH_AN_OPERAND_FIRST else rest))
    if program in _WITH_RUN and "run" in words:
        commands.append(after_options(words[words.index("run") + 1 :], _RUN_OPTIONS))
    if program == "find":
        commands += _find_actions(iter(words))
    return [command for command in commands if command]


def _split_string(words: Argv) -> str | None:
    """What follows `env -S`, which env splits into more arguments."""
    own = len(words) - len(after_options(words, names(_WRAPPERS["env"])))
    for position, word in enumerate(words[:own]):
        if option := _SPLIT_STRING.match(word):
            return " ".join([word[option.end() :], *words[position + 1 :]])
    return None


def _find_actions(words: Iterator[str]) -> Iterator[Argv]:
    for word in words:
        if word in _FIND_ACTIONS:
            yield list(takewhile(lambda each: each not in (";", "+"), words))


def _parsed(script: str) -> list[Argv]:
    """The simple commands of a script, up to any fault in its quoting."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    tokens: list[str] = []
    with suppress(ValueError):
        tokens.extend(lexer)
    runs = groupby(tokens, key=lambda token: bool(token) and not token.strip(_SEPARATORS))
    return [_bare(list(words)) for is_separator, words in runs if not is_separator]


def _bare(words: Argv) -> Argv:
    return list(dropwhile(lambda word: word in _KEYWORDS or _ASSIGNMENT.match(word), words))
