"""`greenroom serve`."""

import socket
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

import click

from greenroom._cli.failures import refusing_bad_values
from greenroom._cli.libraries import library_of, runs_on_option
from greenroom._cli.options import listening_options, model_option

if TYPE_CHECKING:
    from greenroom._cli.hosting import Hosted
    from greenroom._cli.listening import Listening
    from greenroom.server import Server

_COUNT = click.IntRange(min=1)


@click.command(short_help="Serve agents over HTTP.")
@click.argument("target", metavar="FILE.py[:NAME,...]")
@click.option("--store", metavar="URL", help="Keep the sessions, as in sqlite:///desk.db.")
@model_option
@listening_options(port=8000)
@click.option("--max-runs", type=_COUNT, metavar="N", help="Answer 503 beyond so many runs.")
@click.option("--max-requests", type=_COUNT, metavar="N", help="Likewise for open requests.")
@click.option("--max-per-tenant", type=_COUNT, metavar="N", help="One tenant's share of each.")
@click.option("--max-body-bytes", type=_COUNT, metavar="N", help="Answer 413 to a longer body.")
@click.option("--inspector/--no-inspector", default=True, help="Serve it at /inspector/, or not.")
@runs_on_option
def serve(
    target: str,
    store: str | None,
    model: str | None,
    listening: "Listening",
    inspector: bool,
    runs_on: str | None,
    **limits: int | None,
) -> None:
    """Serve the named agents and Toolbox of FILE.py, or all that are not sub-agents.

    The file may define authenticate(request), which says who calls, and runtime(), which opens
    the runtime. SIGTERM or Ctrl-C lets the requests under way finish, and then stops it.
    """
    import anyio

    from greenroom._cli.hosting import load_hosted
    from greenroom.server import Server

    hosted = load_hosted(target, store=store, model=model)
    gate = listening.gate(hosted.authenticate)
    with refusing_bad_values():
        server = Server(
            hosted.agents,
            toolbox=hosted.toolbox,
            inspector=inspector,
            authenticate=gate.authenticate,
            hosts=gate.hosts,
            origins=gate.origins,
            **{name: limit for name, limit in limits.items() if limit is not None},
        )
    with listening.bind() as listener:
        anyio.run(_serve, server, hosted, listener, backend=runs_on or library_of(target))


async def _serve(server: "Server", hosted: "Hosted", listener: socket.socket) -> None:
    from greenroom._cli.listening import serve_until_signalled

    async with AsyncExitStack() as stack:
        with refusing_bad_values():
            runtime = await stack.enter_async_context(hosted.open())
            await stack.enter_async_context(server.serving(runtime))
        await serve_until_signalled(server, listener)
