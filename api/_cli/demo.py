"""`greenroom demo`."""

import sys

import click

from greenroom._cli.options import model_option

_SCRIPTED_AGENTS = 1000
_REAL_AGENTS = 10


@click.command(short_help="Run 1,000 agents, cancel a tenth, and count what is left.")
@click.option(
    "--agents",
    metavar="N",
    type=click.IntRange(1, 20_000),
    help=f"How many run at once: {_SCRIPTED_AGENTS:,}, or {_REAL_AGENTS} with --model.",
)
@model_option
def demo(agents: int | None, model: str | None) -> None:
    """Run a support desk of many agents, with sub-agents and approvals, and cancel a tenth.

    It ends by measuring what is left, and fails if anything is. The model is scripted, and needs
    no key, unless --model names a real one.
    """
    count = agents or (_SCRIPTED_AGENTS if model is None else _REAL_AGENTS)
    click.echo(f"Support-desk agents: {count:,}, each with a billing sub-agent and a gated refund.")
    if model is None:
        click.echo("The model is scripted, and so is the approver. For a real model: --model NAME.")
    else:
        click.echo(f"The model is {model}, and the approver is scripted.")
        if agents is None:
            click.echo(f"Real calls can cost money, so only {count} run. For more: --agents N.")

    import trio

    from greenroom._cli.desk.show import run_show

    sys.exit(trio.run(run_show, count, model))
