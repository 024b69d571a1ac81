"""The group of commands."""

import click

from greenroom._cli.demo import demo
from greenroom._cli.failures import reporting_failures
from greenroom._cli.ledger import ledger
from greenroom._cli.mcp import mcp
from greenroom._cli.run import run
from greenroom._cli.serve import serve
from greenroom._cli.simulate.command import simulate
from greenroom._cli.stores.answering import approvals, approve, deny, settle
from greenroom._cli.stores.cancelling import cancel
from greenroom._cli.stores.inspecting import inspect
from greenroom._cli.stores.moving import export, import_
from greenroom._cli.stores.sessions import delete, fork, prune, sessions, show
from greenroom._cli.whatif.command import what_if

_ON_SESSIONS = [sessions, show, inspect, fork, export, import_, delete, prune]
_ON_RUNS = [approvals, approve, deny, cancel, settle]


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        with reporting_failures():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[demo, ledger, mcp, run, serve, simulate, what_if, *_ON_SESSIONS, *_ON_RUNS],
)
@click.help_option("-h", "--help")
@click.version_option(package_name="greenroom", message="%(prog)s %(version)s")
def commands() -> None:
    """Greenroom: an actor runtime for LLM agents."""
