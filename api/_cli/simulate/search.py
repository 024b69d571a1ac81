"""Shares a study out among workers, and reports what it came to."""

import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from attrs import evolve

from greenroom._cli.failures import writing
from greenroom._cli.progress import showing_progress
from greenroom._cli.simulate.pool import Pool, open_pool
from greenroom._cli.simulate.study import Cases, Study
from greenroom._cli.simulate.tally import Tally
from greenroom._cli.status import Status
from greenroom._text import safe_line
from greenroom.simulation._asyncio.libraries import Libraries, until_settled

# Enough to hide the cost of a call to a worker, and few enough for the bar to keep moving.
_LARGEST_BATCH = 10


def run_study(study: Study, *, jobs: int, html: Path | None) -> Status:
    """Try the study up to its first failure, and print the result."""
    # Pages travel as files, since they are too large for the pool.
    with TemporaryDirectory() if html else nullcontext() as folder:
        pages = Path(folder) if folder else None
        with open_pool(jobs) as pool:
            started = time.perf_counter()
            tally = until_settled(partial(_search, pool, study, pages), study.libraries)
            seconds = time.perf_counter() - started
        _report(study, tally, seconds)
        if html and tally.page:
            _keep(tally.page, html)
    return Status.FAILED if tally.story else Status.OK


def _search(pool: Pool, study: Study, pages: Path | None, libraries: Libraries) -> Tally:
    study = evolve(study, libraries=libraries)
    cases = pool.run(partial(_list_cases, study, pages))
    return cases if isinstance(cases, Tally) else _try_all(pool, study, cases, pages)


def _try_all(pool: Pool, study: Study, cases: Cases, pages: Path | None) -> Tally:
    """Batches count in their order, not as they end, so the pool's size changes nothing."""
    size = min(_LARGEST_BATCH, max(1, len(cases) // pool.size))
    starts = range(0, len(cases), size)
    batches = (
        partial(_try_cases, study, cases[start : start + size], pages, first=start == 0)
        for start in starts
    )
    tally = Tally()
    with showing_progress() as show:
        for done, batch in enumerate(pool.run_each(batches), 1):
            tally = tally.then(batch)
            if tally.story:
                break
            show(done / len(starts), tally.describe(_unit(study)))
    return tally


# These two run in a worker. They import there, so that only the workers load the simulator.
def _list_cases(study: Study, pages: Path | None) -> Cases | Tally:
    from greenroom._cli.simulate.worker import list_cases

    return list_cases(study, pages)


def _try_cases(study: Study, cases: Cases, pages: Path | None, *, first: bool) -> Tally:
    from greenroom._cli.simulate.worker import try_cases

    return try_cases(study, cases, pages, first=first)


def _report(study: Study, tally: Tally, seconds: float) -> None:
    if tally.story:
        click.echo(f"{tally.story}\n")
    elif study.faults and tally.faults < len(set(study.faults)):
        click.echo("Not every --fault struck: the run no longer passes the place that it names.")
    verdict = "the last one failed" if tally.story else "none failed"
    cut_short = f", {tally.cut_short:,} cut short" if tally.cut_short else ""
    click.echo(
        f"{tally.describe(_unit(study))} in {seconds:,.1f} s "
        f"({tally.runs / seconds:,.1f} a second): {verdict}{cut_short}."
    )


def _unit(study: Study) -> str:
    return "point" if study.sweep else "seed"


def _keep(page: Path, html: Path) -> None:
    with writing(html):
        html.write_bytes(page.read_bytes())
    click.echo(safe_line(f"The timeline is in {html}."), err=True)
