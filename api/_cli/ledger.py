"""`greenroom ledger`."""

import re
import sys
from typing import TYPE_CHECKING

import click

from greenroom._cli.failures import Failure
from greenroom._cli.status import Status
from greenroom._cli.stores.location import store_argument, store_url
from greenroom._text import safe_line

if TYPE_CHECKING:
    from greenroom.effects._ledger.verifying import StoredChain
    from greenroom.effects._stores.records import SessionKey
    from greenroom.effects._stores.store import Store


@click.group(short_help="Check the ledger of a store.")
def ledger() -> None:
    """Each session has a hash chain of what its tools were about to do, and what came of it."""


@ledger.command(short_help="Name the first entry that was changed, removed or moved.")
@store_argument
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
    if head is not None and not re.fullmatch("[0-9a-fA-F]{64}", head.strip()):
        raise Failure("A head is 64 hexadecimal digits, as this command prints it.")
    url = store_url(store)

    import trio

    damaged = trio.run(_verify, url, session, tenant, head and head.strip().lower())
    sys.exit(Status.FAILED if damaged else Status.OK)


async def _verify(url: str, session: str | None, tenant: str | None, head: str | None) -> int:
    from greenroom.effects._stores.records import SessionKey
    from greenroom.effects._stores.urls import open_store

    store, damaged = await open_store(url), 0
    try:
        keys = await _sessions(store, tenant) if session is None else [SessionKey(tenant, session)]
        if session is not None and not await store.journal(keys[0], after=0, limit=1):
            raise Failure(f"There is no session {session!r}. A tenant's needs --tenant.")
        if tenant is not None and not keys:
            raise Failure(f"The tenant {tenant!r} has no session.")
        for key in keys:
            chain = await store.chain(key)
            fault = _fault_in(chain, head)
            damaged += fault is not None
            click.echo(safe_line(f"{key}: {fault or f'{chain.length} entries, head {chain.head}'}"))
    finally:
        await store.aclose()
    click.echo(f"{len(keys) - damaged} intact, {damaged} damaged.")
    return damaged


async def _sessions(store: "Store", tenant: str | None) -> "list[SessionKey]":
    """Each root, and then its descendants."""
    keys: dict[SessionKey, None] = {}
    after = 0
    while page := await store.sessions(tenant, after=after, limit=1000):
        for listing in page:
            keys[listing.tree.root] = None
            keys |= dict.fromkeys(
                run.request.session for run in await store.runs(listing.tree.root)
            )
        after = page[-1].tree.number
    return list(keys)


def _fault_in(chain: "StoredChain", kept_head: str | None) -> str | None:
    from greenroom.effects._ledger.verifying import first_damage

    if damage := first_damage(chain):
        return str(damage)
    if kept_head not in (None, chain.start, *(link.hash for link in chain.links)):
        return "the chain does not pass through that head, so it was rewritten or cut short"
    return None
