"""Makes each of our log records name its run, and keeps outside text in it harmless."""

import logging
import textwrap
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Protocol

from greenroom._text import safe_line

SUBJECTS = (
    "approvals",
    "cluster",
    "http",
    "memory",
    "models",
    "store",
    "supervision",
    "telemetry",
    "tools",
)

_LONGEST_MESSAGE = 4000


class LoggedRun(Protocol):
    """What a record needs of the run that it is about."""

    @property
    def ids(self) -> tuple[str | None, str | None]:
        """Those of its session and of itself."""

    def redact(self, text: str) -> str:
        """`text` without the secrets that it knows."""


current_run: ContextVar[LoggedRun | None] = ContextVar("greenroom.run", default=None)


def set_up() -> None:
    """Leave our loggers silent until the program configures logging."""
    top = logging.getLogger("greenroom")
    top.addHandler(logging.NullHandler())
    # A logger's filters do not see the records of those below it.
    for logger in (top, *map(top.getChild, SUBJECTS)):
        logger.addFilter(_finish)


def about(session_id: str, run_id: str | None = None) -> dict[str, str | None]:
    """The `extra=` of a record that is logged from outside the run's own tasks."""
    return {"session_id": session_id, "run_id": run_id}


def _finish(record: logging.LogRecord) -> bool:
    run = current_run.get()
    session_id, run_id = run.ids if run else (None, None)
    session_id = getattr(record, "session_id", session_id)
    record.session_id = session_id and safe_line(session_id)
    record.run_id = getattr(record, "run_id", run_id)
    record.msg, record.args = _cleaned(_message_of(record), run)[:_LONGEST_MESSAGE], ()
    error = record.exc_info[1] if record.exc_info else None
    if error and any(text != _cleaned(text, run) for text in _texts_of(error)):
        written = "".join(traceback.format_exception(error)).rstrip("\n")
        lines = (run.redact(written) if run else written).split("\n")
        # Formatters use this if it is set. The margin keeps a line from passing for a record.
        record.exc_text = textwrap.indent("\n".join(map(safe_line, lines)), "  | ")
    return True


def _message_of(record: logging.LogRecord) -> str:
    try:
        return record.getMessage()
    except Exception:
        # An argument may be a user's object. What a filter raises would reach whoever logs.
        return str(record.msg)


def _cleaned(text: str, run: LoggedRun | None) -> str:
    return safe_line(run.redact(text) if run else text)


def _texts_of(error: BaseException) -> Iterator[str]:
    """The lines that a traceback shows of an exception, and of those behind it."""
    waiting, seen = [error], set()
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        try:
            yield from map(str, (each, *getattr(each, "__notes__", ())))
        except Exception:
            yield "\n"  # `traceback` knows how to word it.
        waiting += [other for other in (each.__cause__, each.__context__) if other is not None]
        waiting += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
