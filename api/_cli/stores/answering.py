"""`greenroom approvals`, `approve`, `deny` and `settle`."""

import json
from typing import Any

import click

from greenroom._cli.failures import Failure
from greenroom._cli.stores.access import THE_STORE, Access, with_store
from greenroom._cli.stores.location import json_option, store_argument, tenant_option
from greenroom._cli.stores.output import report, say, waiting_for

_by_option = click.option("--by", metavar="NAME", help="Who says so. It is stored.")


@click.command(short_help="List the calls that wait for approval.")
@store_argument
@tenant_option
@json_option
def approvals(store: str, tenant: str | None, as_json: bool) -> None:
    """List the open requests of STORE, oldest first, with all that would run."""

    async def work(access: Access) -> None:
        from attrs import asdict

        from greenroom._cli.stores.story import lines_of_request

        with waiting_for(THE_STORE):
            requests = await access.runtime.approvals.pending()
        for request in requests:
            report(as_json, asdict(request), *lines_of_request(request))
        if not requests and not as_json:
            say("No call waits for approval.")

    with_store(store, tenant, work)


def _json_object(
    context: click.Context, option: click.Parameter, text: str | None
) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise click.BadParameter("""give one JSON object, as in '{"cents": 1200}'.""")
    return value


@click.command(short_help="Let a call run, as it is or edited.")
@store_argument
@click.argument("id", metavar="ID")
@click.option(
    "--arguments",
    metavar="JSON",
    callback=_json_object,
    help="Run it with these in place of all the model's. They are validated again.",
)
@click.option("--level", metavar="N", type=int, default=0, help="Your level. The default is 0.")
@click.option(
    "--standing", is_flag=True, help="Also approve the tool's later calls in its session."
)
@_by_option
@tenant_option
@json_option
def approve(
    store: str,
    id: str,
    arguments: dict[str, Any] | None,
    level: int,
    standing: bool,
    by: str | None,
    tenant: str | None,
    as_json: bool,
) -> None:
    """Approve the request ID of STORE. The call runs in whichever process has its agent."""

    async def work(access: Access) -> None:
        with waiting_for(THE_STORE):
            await access.runtime.approvals.approve(
                id, arguments=arguments, by=by, level=level, standing=standing
            )
        report(as_json, {"id": id, "verdict": "approved"}, f"Approved {id}.")

    with_store(store, tenant, work)


@click.command(short_help="Refuse a call.")
@store_argument
@click.argument("id", metavar="ID")
@click.option("--reason", metavar="TEXT", help="The model reads it.")
@_by_option
@tenant_option
@json_option
def deny(
    store: str, id: str, reason: str | None, by: str | None, tenant: str | None, as_json: bool
) -> None:
    """Deny the request ID of STORE."""

    async def work(access: Access) -> None:
        with waiting_for(THE_STORE):
            await access.runtime.approvals.deny(id, reason=reason, by=by)
        report(as_json, {"id": id, "verdict": "denied"}, f"Denied {id}.")

    with_store(store, tenant, work)


@click.command(short_help="List the calls in doubt, or say what became of one.")
@store_argument
@click.argument("id", metavar="[ID]", required=False)
@click.option("--happened", is_flag=True, help="It took effect.")
@click.option("--did-not-happen", is_flag=True, help="It did not, so its key is free again.")
@click.option("--result", metavar="TEXT", help="What came of it. The model reads this.")
@_by_option
@tenant_option
@json_option
def settle(
    store: str,
    id: str | None,
    happened: bool,
    did_not_happen: bool,
    result: str | None,
    by: str | None,
    tenant: str | None,
    as_json: bool,
) -> None:
    """Settle the call ID of STORE, which had started and has no known outcome, or list them."""
    if id is None:
        if happened or did_not_happen or result is not None or by is not None:
            raise Failure("Name the call to settle. Without these options, this lists them.")
        return with_store(store, tenant, lambda access: _list_doubts(access, as_json))
    if happened == did_not_happen:
        raise Failure("Say what became of it, with either --happened or --did-not-happen.")

    async def work(access: Access) -> None:
        with waiting_for(THE_STORE):
            await access.runtime.doubts.settle(id, happened=happened, result=result, by=by)
        verdict = "took effect" if happened else "did not take effect"
        report(as_json, {"id": id, "happened": happened}, f"Settled {id}: it {verdict}.")

    return with_store(store, tenant, work)


async def _list_doubts(access: Access, as_json: bool) -> None:
    from attrs import asdict

    from greenroom._cli.stores.story import lines_of_doubt

    with waiting_for(THE_STORE):
        calls = await access.runtime.doubts.pending()
    for call in calls:
        report(as_json, asdict(call), *lines_of_doubt(call))
    if not calls and not as_json:
        say("No call is in doubt.")
