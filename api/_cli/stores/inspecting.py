"""`greenroom inspect`."""

from typing import TYPE_CHECKING

import click

from greenroom._cli.options import listening_options
from greenroom._cli.stores.access import Access, with_store
from greenroom._cli.stores.location import store_argument, tenant_option

if TYPE_CHECKING:
    from greenroom._cli.listening import Listening


@click.command(short_help="Look through a store, and answer its requests, in a browser.")
@store_argument
@tenant_option
@click.option("--by", metavar="NAME", help="Who answers. It is stored with each decision.")
@listening_options(port=8001)
def inspect(store: str, tenant: str | None, by: str | None, listening: "Listening") -> None:
    """Serve the inspector for STORE, a URL or a SQLite file, until Ctrl-C.

    It needs none of your code. Decisions and cancels go through the store to whichever process
    has the agent.
    """
    gate = listening.gate()

    async def work(access: Access) -> None:
        from greenroom._cli.listening import serve_until_signalled
        from greenroom._inspector.app import inspector_app
        from greenroom.actors._inputs import optional_label

        app = inspector_app(lambda: access.runtime, gate, by=optional_label("--by", by))
        await serve_until_signalled(app, listening.bind())

    with_store(store, tenant, work)
