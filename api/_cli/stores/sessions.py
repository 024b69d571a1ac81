"""`greenroom sessions`, `show`, `fork`, `delete` and `prune`."""

import re
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from greenroom._cli.stores.access import THE_STORE, Access, with_store
from greenroom._cli.stores.location import json_option, store_argument, tenant_option
from greenroom._cli.stores.output import moment, named, note, report, say, waiting_for

if TYPE_CHECKING:
    from greenroom import SessionInfo

_ROW = "{:<20}  {:<10}  {:>8}  {:<16}  {}"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class _Table:
    """Sessions, printed as they come."""

    def __init__(self, as_json: bool) -> None:
        self.is_empty = True
        self._as_json = as_json

    def add(self, info: "SessionInfo") -> None:
        from attrs import asdict

        from greenroom._cli.stores.story import waking

        if self.is_empty and not self._as_json:
            say(_ROW.format("LAST ACTIVE", "STATE", "MESSAGES", "AGENT", "SESSION"))
        self.is_empty = False
        cells = moment(info.updated_at), info.state, info.message_count, info.agent or "-"
        session = named(info.tenant, info.id) + waking(info)
        report(self._as_json, asdict(info), _ROW.format(*cells, session))


@click.command(short_help="List the sessions of a store.")
@store_argument
@tenant_option
@json_option
def sessions(store: str, tenant: str | None, as_json: bool) -> None:
    """List the conversations in STORE, a URL or a SQLite file, oldest first."""

    async def work(access: Access) -> None:
        table = _Table(as_json)
        with waiting_for(THE_STORE):
            async for info in access.runtime.sessions():
                table.add(info)
        if table.is_empty and not as_json:
            say("There are no sessions.")

    with_store(store, tenant, work)


@click.command(short_help="Show a session: its conversation, runs and open questions.")
@store_argument
@click.argument("session")
@tenant_option
@json_option
def show(store: str, session: str, tenant: str | None, as_json: bool) -> None:
    """Show SESSION of STORE, which may be a sub-agent's. The values of secret tools are hidden."""

    async def work(access: Access) -> None:
        from greenroom._cli.stores.portrait import read_portrait
        from greenroom._cli.stores.story import story_of

        with waiting_for(THE_STORE):
            portrait = await read_portrait(access, session)
        report(as_json, portrait.as_fields(), *story_of(portrait))

    with_store(store, tenant, work)


@click.command(short_help="Copy a conversation, up to a turn, into a new session.")
@store_argument
@click.argument("session")
@click.option(
    "--turn",
    metavar="N",
    type=click.IntRange(min=1),
    help="Keep the turns up to this one, as `show` numbers them. The default is all.",
)
@click.option("--into", metavar="ID", help="The id of the fork. The default is a new one.")
@tenant_option
@json_option
def fork(
    store: str, session: str, turn: int | None, into: str | None, tenant: str | None, as_json: bool
) -> None:
    """Fork SESSION of STORE, without running anything, and print the id of the fork."""

    async def work(access: Access) -> None:
        with waiting_for(THE_STORE):
            id = await access.runtime.fork_session(session, turn=turn, into=into)
        report(as_json, {"id": id, "tenant": tenant}, id)

    with_store(store, tenant, work)


@click.command(short_help="Delete a session for good, with its children.")
@store_argument
@click.argument("session")
@click.option("--cancel", is_flag=True, help="Cancel its unfinished runs first.")
@tenant_option
@json_option
def delete(store: str, session: str, cancel: bool, tenant: str | None, as_json: bool) -> None:
    """Delete SESSION of STORE. This cannot be undone."""

    async def work(access: Access) -> None:
        with waiting_for("the process that has the session to let it go, or for the store"):
            await access.runtime.delete_session(session, cancel=cancel)
        report(as_json, {"id": session, "tenant": tenant}, f"Deleted {named(tenant, session)}.")

    with_store(store, tenant, work)


def _age(context: click.Context, option: click.Parameter, text: str) -> timedelta:
    match = re.fullmatch(r"([0-9]{1,8})([smhdw])", text)
    if match is None:
        raise click.BadParameter("give a whole number and s, m, h, d or w, as in 30d.")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})


@click.command(short_help="Delete the finished sessions that are older than an age.")
@store_argument
@click.option(
    "--older-than",
    metavar="AGE",
    required=True,
    callback=_age,
    help="The time since their last activity, as in 90m, 12h, 30d or 8w.",
)
@click.option("--dry-run", is_flag=True, help="List them, and delete nothing.")
@tenant_option
@json_option
def prune(
    store: str, older_than: timedelta, dry_run: bool, tenant: str | None, as_json: bool
) -> None:
    """Delete and list the old, finished sessions of STORE: every tenant's, without --tenant.

    One with a call in doubt stays.
    """

    async def work(access: Access) -> None:
        add = _Table(as_json).add
        with waiting_for(THE_STORE):
            count = await access.runtime.prune(older_than=older_than, dry_run=dry_run, report=add)
        verb = "Would delete" if dry_run else "Deleted"
        (note if as_json else say)(f"{verb} {count:,} session{'s' * (count != 1)}.")

    with_store(store, tenant, work)
