"""What is known against a program with given arguments."""

import posixpath

from greenroom.effects._executors.commands.policy.git import concern_about_git
from greenroom.effects._executors.commands.policy.launchers import SHELLS
from greenroom.effects._executors.commands.policy.verdicts import forbidden, risky, ruinous
from greenroom.effects._executors.commands.policy.words import (
    Arguments,
    Argv,
    after_options,
    names,
    program_of,
)
from greenroom.effects._harness.rulings import Assessment

_RUINOUS = names("halt mke2fs mkfs mkswap poweroff reboot shutdown wipefs")
_SUPERUSER = names("doas pkexec su sudo")
_NETWORK = names("curl nc ncat netcat rsync scp sftp socat ssh telnet wget")
_EVERYTHING = names("/ /* ~ ~/* $HOME")

# The options by which an interpreter takes a program from its arguments.
_INLINE_CODE = {"lua": "e", "node": "ep", "perl": "eE", "php": "r", "ruby": "e"}
_AWKS = names("awk gawk mawk")
_PYTHONS = names("python pypy")

_INSTALLERS = names(
    "apk apt apt-get brew bun bundle cargo composer conda dnf gem go mamba micromamba npm pdm pip"
    " pipenv pipx pnpm poetry uv yarn yum"
)
_INSTALLING = names("add ci dlx get i install reinstall remove sync uninstall update upgrade")
_FETCH_AND_RUN = names("bunx npx uvx")


def concern_about(argv: Argv) -> Assessment | None:
    """The objection to this command itself, leaving aside any that it starts, or None."""
    program, words = program_of(argv[0]), argv[1:]
    if program == "git":
        return concern_about_git(words)
    if program in _PYTHONS:
        return _concern_about_python(words)
    arguments = Arguments.of(words)
    return _denial(program, arguments) or _question(program, arguments)


def _denial(program: str, arguments: Arguments) -> Assessment | None:
    if program in _RUINOUS or program.startswith("mkfs."):
        return ruinous(f"{program} acts on the whole machine")
    if program == "dd" and any(word.startswith("if=") for word in arguments.operands):
        return ruinous("dd can overwrite a disk")
    is_recursive = arguments.has("rR" if program == "rm" else "R", "recursive")
    if program in ("rm", "chmod", "chown") and is_recursive and _names_everything(arguments):
        return ruinous(f"{program} would act on every file")
    if program == "rm" and is_recursive and arguments.has("f", "force"):
        return forbidden("rm -rf destroys files unchecked")
    if program in _SUPERUSER:
        return forbidden(f"{program} acts as another user")
    if program in _NETWORK:
        return forbidden(f"{program} is a network program")
    return None


def _question(program: str, arguments: Arguments) -> Assessment | None:
    if program in SHELLS:
        return risky("a shell can run anything")
    takes_code = program in _INLINE_CODE and arguments.has(_INLINE_CODE[program], "eval", "print")
    if takes_code or program in _AWKS:
        return risky("code in its arguments can do anything")
    installs = program in _INSTALLERS and not _INSTALLING.isdisjoint(arguments.operands)
    if installs or program in _FETCH_AND_RUN or (program == "yarn" and not arguments.operands):
        return risky("it installs or removes packages")
    if program == "rm" and arguments.has("rR", "recursive"):
        return risky("it removes whole folders")
    if "--force" in arguments.options:
        return risky("it uses --force")
    return None


def _concern_about_python(words: Argv) -> Assessment | None:
    """Only the options before its script or module are Python's own."""
    rest = after_options(words, ("-W", "-X"))
    for position, word in enumerate(words[: len(words) - len(rest)]):
        # Flags without a value may be clustered in front of the option that has one.
        option = word[1:].lstrip("bBdEiIOPqRsSuvx")
        if option.startswith("c"):
            return risky("code in its arguments can do anything")
        if option.startswith("m"):
            module = [*filter(None, [option[1:]]), *words[position + 1 :]]
            return _question(module[0], Arguments.of(module[1:])) if module else None
    return _question("python", Arguments.of(rest))


def _names_everything(arguments: Arguments) -> bool:
    paths = (posixpath.normpath(word).replace("//", "/") for word in arguments.operands)
    return not _EVERYTHING.isdisjoint(paths)
