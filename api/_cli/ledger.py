"""`greenroom ledger`."""

import os
import sys
from typing import TYPE_CHECKING

import click

from greenroom._cli.failures import Failure
from greenroom._cli.status import Status
from greenroom._cli.text import safe_line

if TYPE_CHECKING:
    from greenroom.effects._ledger.verifying import StoredChain


@click.group(short_help="Check the ledger of a store.")
def ledger() -> None:
    """Each session has a hash chain of what its tools were about to do, and what came of it."""


@ledger.command(short_help="Name the first entry that was changed, removed or moved.")
@click.argument("store", metavar="STORE")
@click.option("--session", metavar="ID", help="Check this session alone.")
@click.option("--tenant", metavar="NAME", help="Check this tenant's sessions alone.")
@click.option(
    "--head",
    metavar="HASH",
    help="A head that you kept elsewhere, which the chain of --session must pass through.",
)
def verify(store: str, session: str | None, tenant: str | None, head: str | None) -> None:
    """Check each chain in STORE, a URL or a SQLite file, and print its head or its first fault.

    Whoever can write the store can rewrite a whole chain. Only --head shows that.
    """
    if head is not None and session is None:
        raise Failure("A head belongs to one chain. Add --session.")
    url = store if "://" in store else f"sqlite:///{store}"
    path = os.path.expanduser(url.removeprefix("sqlite:///"))
    if url.startswith("sqlite:///") and not (os.path.isfile(path) and os.path.getsize(path)):
        raise Failure(f"There is no store at {path}.")

    import trio

    damaged = trio.run(_verify, url, session, tenant, head and head.strip().lower())
    sys.exit(Status.FAILED if damaged else Status.OK)


async def _verify(url: str, session: str | None, tenant: str | None, head: str | None) -> int:
    from greenroom.effects._stores.urls import open_store

    store, damaged = await open_store(url), 0
    try:
        keys = [key for key in await store.sessions() if key.visible_to(tenant)]
        if session is not None:
            keys = [key for key in keys if (key.tenant, key.id) == (tenant, session)]
            if not keys:
                raise Failure(f"There is no session {session!r}. A tenant's needs --tenant.")
        for key in keys:
            chain = await store.chain(key)
            fault = _fault_in(chain, head)
            damaged += fault is not None
            click.echo(safe_line(f"{key}: {fault or f'{chain.length} entries, head {chain.head}'}"))
    finally:
        await store.aclose()
    click.echo(f"{len(keys) - damaged} intact, {damaged} damaged.")
    return damaged


def _fault_in(chain: "StoredChain", kept_head: str | None) -> str | None:
    from greenroom.effects._ledger.verifying import first_damage

    if damage := first_damage(chain):
        return str(damage)
    if kept_head not in (None, chain.start, *(link.hash for link in chain.links)):
        return "the chain does not pass through that head, so it was rewritten or cut short"
    return None
