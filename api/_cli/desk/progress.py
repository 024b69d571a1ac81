"""Live progress: a bar on a terminal, and plain lines anywhere else."""

import click
import trio
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from greenroom._cli.desk.shift import Tally

_REDRAW_SECONDS = 0.1
_LINE_SECONDS = 1.0


async def show_progress(tally: Tally, tickets: int) -> None:
    """Keep showing the tally, until cancelled."""
    console = Console()
    await (_draw_bar(console, tally, tickets) if console.is_interactive else _print_lines(tally))


async def _draw_bar(console: Console, tally: Tally, tickets: int) -> None:
    columns = BarColumn(bar_width=12), TextColumn("{task.description}")
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as progress:
        bar = progress.add_task(_summary(tally), total=tickets)
        while True:
            progress.update(bar, description=_summary(tally), completed=tally.ended)
            await trio.to_thread.run_sync(progress.refresh)
            await trio.sleep(_REDRAW_SECONDS)


async def _print_lines(tally: Tally) -> None:
    while True:
        await trio.sleep(_LINE_SECONDS)
        await trio.to_thread.run_sync(click.echo, _summary(tally))


def _summary(tally: Tally) -> str:
    return (
        f"{tally.running:,} running, {tally.approved + tally.edited + tally.denied:,} reviewed, "
        f"{tally.completed:,} completed, {tally.cancelled.total():,} cancelled"
    )
