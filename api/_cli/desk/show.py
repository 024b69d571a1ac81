"""The demo from start to finish: work a shift, audit it, and report."""

import click
import trio

from greenroom import Runtime, open_runtime
from greenroom._cli.desk.agents import support_desk
from greenroom._cli.desk.audit import CallCount, count_calls, count_tasks
from greenroom._cli.desk.moments import Moment
from greenroom._cli.desk.progress import show_progress
from greenroom._cli.desk.shift import Shift, Tally
from greenroom._cli.failures import Failure
from greenroom._cli.interrupts import catching_interrupts
from greenroom._cli.status import Status


async def run_show(tickets: int, model: str | None) -> Status:
    """Raises `Failure` if a task or an unanswered call is left."""
    with catching_interrupts() as interrupts:
        async with open_runtime() as runtime:
            with interrupts.scope():
                await _work_and_report(runtime, tickets, model)
    return Status.INTERRUPTED if interrupts.pending else Status.OK


async def _work_and_report(runtime: Runtime, tickets: int, model: str | None) -> None:
    agent = support_desk(model)
    shift = Shift(runtime, agent)
    tasks_before = await count_tasks(runtime)
    began = trio.current_time()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(show_progress, shift.tally, tickets)
        await shift.work(tickets)
        nursery.cancel_scope.cancel()
    seconds = trio.current_time() - began

    tasks_left = await count_tasks(runtime) - tasks_before
    calls = await count_calls(runtime, agent, shift.runs)
    click.echo(_report(shift.tally, seconds, tasks_left, calls))
    if tasks_left or calls.unanswered:
        raise Failure("The runs left something behind. That is a bug in Greenroom.")


def _report(tally: Tally, seconds: float, tasks_left: int, calls: CallCount) -> str:
    moments = [moment for moment in Moment if tally.cancelled[moment]]
    lines = [
        "",
        f"Done in {seconds:.1f} s, with {tally.most_at_once:,} running at once.",
        f"Refunds: {tally.approved:,} approved, {tally.edited:,} edited, {tally.denied:,} denied.",
        f"Read back {calls.calls:,} tool calls from {calls.histories:,} stored histories.",
        "",
        _row("completed", tally.completed),
        _row("cancelled", tally.cancelled.total()),
        *(_row(f"  {moment.label}", tally.cancelled[moment]) for moment in moments),
        *([_row("stopped at a limit", tally.stopped_early)] if tally.stopped_early else []),
        _row("tasks left", tasks_left),
        _row("calls left unanswered", calls.unanswered),
    ]
    return "\n".join(lines)


def _row(label: str, count: int) -> str:
    return f"{label:<30}{count:>7,}"
