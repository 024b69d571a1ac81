"""How a command fails: one line for what the user can put right, a traceback for their code."""

import logging
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from greenroom import GreenroomError
from greenroom._cli.status import Status
from greenroom._text import safe_line, safe_text
from greenroom.effects._groups import first_leaf

_PASSWORD = re.compile(r"(://[^\s:/]*:)\S+(?=@)|(password=)[^\s&]+", re.IGNORECASE)


def _without_passwords(message: str) -> str:
    """A store's URL that is given in the wrong place gets quoted as whatever belongs there."""
    return _PASSWORD.sub(r"\1\2***", message)


class Failure(click.ClickException):
    """Ends the command with one line on stderr."""

    def __init__(self, message: str) -> None:
        super().__init__(safe_line(_without_passwords(message)))


@contextmanager
def refusing_bad_values() -> Iterator[None]:
    """Around a call that checks the user's settings, whose refusal is then no bug of ours."""
    try:
        yield
    except ValueError as error:
        raise Failure(str(error)) from None


@contextmanager
def writing(what: str | Path) -> Iterator[None]:
    """Around writes that a full disk may refuse."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"Cannot write {what}: {error.strerror}.") from None


def check_folder_of(path: Path | None) -> None:
    """Before long work, whose result would have nowhere to go."""
    if path and not path.parent.is_dir():
        raise Failure(f"Cannot write {path}: there is no folder {path.parent}.")


@contextmanager
def reporting_failures() -> Iterator[None]:
    """Show the runtime's log, where a tool's traceback goes, and turn errors into statuses."""
    _log_to_stderr()
    try:
        yield
    except BaseException as raised:
        match first_leaf(raised):
            case KeyboardInterrupt():
                sys.exit(Status.INTERRUPTED)
            case BrokenPipeError():
                sys.exit(Status.PIPE_CLOSED)
            case GreenroomError() | Failure() as error:
                raise Failure(str(error)) from None
            case click.UsageError() as mistake if _PASSWORD.search(mistake.format_message()):
                message = _without_passwords(mistake.format_message())
                raise click.UsageError(message, mistake.ctx) from None
        raise


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Indented, so that an exception's text cannot pass for a question of ours.
        return textwrap.indent(safe_text(super().format(record)), "  | ")


def _log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_SafeFormatter())
    logger = logging.getLogger("greenroom")
    logger.addHandler(handler)
    # A handler that the user's file puts on the root would repeat each record, unescaped.
    logger.propagate = False
