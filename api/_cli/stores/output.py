"""What these commands print. All of it is harmless to a terminal."""

import json
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime

import click

from greenroom._cli.failures import writing
from greenroom._text import safe_line, safe_text

_SILENCE_SECONDS = 2.0


def say(*lines: str) -> None:
    """Print lines, each of which stays one line."""
    encoding = sys.stdout.encoding
    text = "\n".join(map(safe_line, lines)).encode(encoding, "backslashreplace").decode(encoding)
    with writing("the output"):
        click.echo(text)


def report(as_json: bool, fields: Mapping[str, object], *lines: str) -> None:
    """Print one result, for a program or for a person."""
    say(*([json.dumps(fields, default=_plain)] if as_json else lines))


def note(line: str) -> None:
    """Print a line that is no part of the result."""
    click.echo(safe_line(line), err=True)


def quoted(text: str) -> list[str]:
    """Prose behind a margin, so that none of it can pass for a line of ours."""
    return [f"  | {line.expandtabs(4)}" for line in safe_text(text).split("\n")] if text else []


def compact(value: object) -> str:
    """JSON for a person."""
    return json.dumps(value, ensure_ascii=False)


def moment(at: datetime) -> str:
    """A time in UTC."""
    return at.strftime("%Y-%m-%d %H:%M:%SZ")


def named(tenant: str | None, session_id: str) -> str:
    """A session, with the option that reaches it."""
    return session_id if tenant is None else f"{session_id} (tenant {tenant})"


@contextmanager
def waiting_for(what: str) -> Iterator[None]:
    """Say what the block waits for, if it takes long."""

    def speak() -> None:
        with suppress(OSError):
            note(f"Waiting for {what}. Ctrl-C stops waiting.")

    timer = threading.Timer(_SILENCE_SECONDS, speak)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    assert isinstance(value, Mapping)
    return dict(value)
