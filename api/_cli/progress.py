"""Progress on stderr: a bar on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Show: TypeAlias = Callable[[float, str], None]

_SECONDS_BETWEEN_LINES = 5.0


def showing_progress() -> AbstractContextManager[Show]:
    """Gives a function to call with the share that is done, and with the counts in words."""
    console = Console(stderr=True)
    return _bar(console) if console.is_interactive else nullcontext(_Lines().show)


@contextmanager
def _bar(console: Console) -> Iterator[Show]:
    columns = (
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as progress:
        bar = progress.add_task("", total=1)
        yield lambda done, text: progress.update(
            bar, completed=done, description=text, refresh=True
        )


class _Lines:
    def __init__(self) -> None:
        self._due = time.monotonic()

    def show(self, done: float, text: str) -> None:
        if done < 1 and time.monotonic() >= self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            click.echo(f"{int(done * 100)}%: {text}", err=True)
