"""`greenroom mcp`."""

import os
import sys
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

import click

from greenroom._cli.extras import need_extra
from greenroom._cli.failures import refusing_bad_values
from greenroom._cli.libraries import library_of, runs_on_option
from greenroom._cli.options import model_option

if TYPE_CHECKING:
    from greenroom._cli.hosting import Hosted
    from greenroom.serving import Toolbox


@click.command(short_help="Serve tools or agents over MCP, on stdin and stdout.")
@click.argument("target", metavar="FILE.py[:NAME]")
@click.option("--store", metavar="URL", help="Keep keys and sessions, as in sqlite:///desk.db.")
@model_option
@runs_on_option
def mcp(target: str, store: str | None, model: str | None, runs_on: str | None) -> None:
    """Serve the Toolbox of FILE.py to the MCP client that starts this, or else its agents.

    The file may define runtime(), which opens the runtime. What it prints goes to stderr.
    Closing stdin, SIGTERM or Ctrl-C cancels the calls under way, and then stops it.
    """
    need_extra("mcp", "anyio", "mcp.server")
    import anyio

    from greenroom._cli.hosting import load_hosted
    from greenroom.serving import Toolbox

    pipes = _take_pipes()
    hosted = load_hosted(target, store=store, model=model)
    with refusing_bad_values():
        toolbox = hosted.toolbox or Toolbox(hosted.agents)
    anyio.run(_serve, toolbox, hosted, pipes, backend=runs_on or library_of(target))


def _take_pipes() -> tuple[int, int]:
    """Keep the client's two from the user's code and its processes, which would garble them."""
    pipes = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return pipes


async def _serve(toolbox: "Toolbox", hosted: "Hosted", pipes: tuple[int, int]) -> None:
    from greenroom._http.waiting import race, wait_signalled
    from greenroom._serving.mcp.stdio import serve_pipes

    async with AsyncExitStack() as stack:
        with refusing_bad_values():
            runtime = await stack.enter_async_context(hosted.open())
        await race(wait_signalled, lambda: serve_pipes(toolbox, runtime, *pipes))
