"""Runs a study, and shows its forecast."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from greenroom._cli.failures import check_folder_of, refusing_bad_values, writing
from greenroom._cli.loading import load


@click.command("what-if", short_help="Forecast time, cost and queues under a load.")
@click.argument("target", metavar="FILE.py[:STUDY]")
@click.option(
    "--arrivals",
    metavar="N",
    type=int,
    default=2000,
    show_default=True,
    help="Measure this many runs of each configuration.",
)
@click.option(
    "--warm-up",
    metavar="N",
    type=int,
    help="First fill the queues with this many. The default is a tenth of --arrivals.",
)
@click.option("--seed", metavar="N", type=int, default=0, help="Draw other random numbers.")
@click.option(
    "--html",
    metavar="PATH",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a page with charts and the graph of steps.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the tables.")
def what_if(
    target: str, arrivals: int, warm_up: int | None, seed: int, html: Path | None, as_json: bool
) -> None:
    """Run the WhatIf named STUDY in FILE.py on virtual time. No real model or tool is called."""
    check_folder_of(html)

    from greenroom._cli.progress import showing_progress
    from greenroom.simulation import WhatIf

    with redirect_stdout(sys.stderr):
        study = load(target, WhatIf)
        with refusing_bad_values(), showing_progress() as show:
            forecast = study.run(arrivals=arrivals, warm_up=warm_up, seed=seed, progress=show)
    # First, so that a page that cannot be written does not lose the figures.
    click.echo(forecast.to_json() if as_json else str(forecast))
    if html:
        with writing(html):
            forecast.write_html(html)
