"""`greenroom cancel`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from greenroom._cli.failures import Failure
from greenroom._cli.status import Status
from greenroom._cli.stores.access import THE_STORE, Access, with_store
from greenroom._cli.stores.location import json_option, store_argument, tenant_option
from greenroom._cli.stores.output import report, say, waiting_for

if TYPE_CHECKING:
    from greenroom import Outcome, Run


@click.command(short_help="Cancel a run, or all the unfinished runs of a session.")
@store_argument
@click.argument("id", metavar="ID")
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.IntRange(min=1, max=10**9),
    default=60,
    help="How long to wait for the end, once the cancel is stored. The default is 60.",
)
@tenant_option
@json_option
def cancel(store: str, id: str, wait: int, tenant: str | None, as_json: bool) -> None:
    """Cancel the run or the session ID of STORE, whichever process has it."""

    async def work(access: Access) -> Status:
        import trio

        from greenroom.actors._runtime.past import store_cancels

        with waiting_for(THE_STORE):
            runs = await _runs_named(access, id)
            # Apart from the wait, so that giving that up leaves no doubt that they are stored.
            await access.runtime._link.call(store_cancels, [run.id for run in runs])
        if not runs and not as_json:
            say(f"Session {id} has no unfinished run.")
        status, deadline = Status.OK, trio.current_time() + wait
        for run in runs:
            outcome = None
            with trio.move_on_at(deadline):
                outcome = await _outcome(run)
            _report(run, outcome, as_json)
            status = status if outcome else Status.TIMED_OUT
        return status

    sys.exit(with_store(store, tenant, work))


async def _runs_named(access: Access, id: str) -> "list[Run]":
    from greenroom import RunNotFound
    from greenroom.actors._runtime.past import key_of

    runtime = access.runtime
    with suppress(RunNotFound):
        return [await runtime.get_run(id)]
    inbox = await access.store.inbox(key_of(runtime.tenant, id))
    if not inbox.tree.number and not inbox.runs:
        raise Failure(f"There is no run or session {id!r} here. Check the id, tenant and store.")
    return [await runtime.get_run(run.id) for run in inbox.runs]


async def _outcome(run: "Run") -> "Outcome | None":
    """None if it takes an agent to end it, as it does for a child whose parent goes on."""
    from greenroom import UnknownAgent

    with waiting_for(f"the process that has {run.id} to stop it"), suppress(UnknownAgent):
        return await run.wait()
    return None


def _report(run: "Run", outcome: "Outcome | None", as_json: bool) -> None:
    if outcome is None:
        line = f"{run.id} has not ended yet. The cancel is stored, for whoever runs its session."
    elif outcome.cancel_reason:
        line = f"Cancelled {run.id}."
    else:
        line = f"{run.id} had already ended ({outcome.termination})."
    fields = {"id": run.id, "termination": outcome.termination if outcome else None}
    report(as_json, fields, line)
