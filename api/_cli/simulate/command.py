"""The options of `greenroom simulate`."""

import os
import sys
from pathlib import Path
from typing import Literal

import click

from greenroom._cli.failures import Failure, check_folder_of

_SEEDS = 1000
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(short_help="Test a scenario under many seeds and faults.")
@click.argument("target", metavar="FILE.py:SCENARIO")
@click.option(
    "--seeds",
    metavar="N",
    type=click.IntRange(1, 10**12),
    help=f"Explore this many seeds, from 0. The default is {_SEEDS}.",
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(0, 2**63 - 1),
    help="Run only this seed, or sweep under it.",
)
@click.option(
    "--fault",
    "faults",
    metavar="LINE",
    multiple=True,
    help="With --seed, inject exactly this fault from a replay line. Can be repeated.",
)
@click.option(
    "--without",
    metavar="KIND",
    multiple=True,
    help="Leave this kind of fault out. Can be repeated.",
)
@click.option("--no-faults", is_flag=True, help="Vary only the order of tasks.")
@click.option(
    "--sweep",
    type=click.Choice(["cancel", "deadline", "cancel-twice", "crash"]),
    help="Try this fault at every point of one seed.",
)
@click.option(
    "--approve", type=click.Choice(["yes", "no"]), help="Answer every approval request so."
)
@click.option(
    "--runs-on",
    type=click.Choice(["trio", "asyncio"]),
    help="The library of unmarked tools. The default is the one that they use.",
)
@click.option("--recording", metavar="PATH", type=_FILE, help="Replay network models from here.")
@click.option("--record", is_flag=True, help="Ask the real model for what the recording lacks.")
@click.option(
    "--html",
    metavar="PATH",
    type=_FILE,
    help="Write the timeline of the failure, or else of the first run.",
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 1024),
    help="Use this many processes. The default is one for each core.",
)
def simulate(
    target: str,
    seeds: int | None,
    seed: int | None,
    faults: tuple[str, ...],
    without: tuple[str, ...],
    no_faults: bool,
    sweep: str | None,
    approve: str | None,
    runs_on: Literal["trio", "asyncio"] | None,
    recording: Path | None,
    record: bool,
    html: Path | None,
    jobs: int | None,
) -> None:
    """Run `async def SCENARIO(runtime)` of FILE.py on virtual time, under seeds and faults.

    It stops at the first failure, and prints it, shrunk, with the command that replays it.
    """
    if target.endswith((".py", ".py:")):
        raise Failure(f"Name the scenario, as in {target.removesuffix(':')}:scenario.")
    if sweep and (seeds or faults or no_faults):
        raise Failure("--sweep picks its own faults: leave out --seeds, --fault and --no-faults.")
    if without and (sweep or faults or no_faults):
        raise Failure(
            "--without thins the drawn faults: leave out --sweep, --fault and --no-faults."
        )
    if seeds and seed is not None:
        raise Failure("Give --seeds to explore or --seed to run one, not both.")
    if faults and seed is None:
        raise Failure("--fault replays one run. Add its --seed.")
    if faults and no_faults:
        raise Failure("Give --fault or --no-faults, not both.")
    if record and recording is None:
        raise Failure("--record needs a file to write. Add --recording replies.jsonl.")
    check_folder_of(html)

    from greenroom._cli.simulate.search import run_study
    from greenroom._cli.simulate.study import Study
    from greenroom.simulation._asyncio.libraries import Libraries

    study = Study(
        target=target,
        seeds=range(seeds or _SEEDS) if seed is None else range(seed, seed + 1),
        faults=faults if faults or no_faults else None,
        without=without,
        sweep=sweep,
        approve=approve,
        libraries=Libraries.from_option(runs_on),
        recording=recording,
        record=record,
    )
    # Several processes would each pay for the same missing reply.
    sys.exit(run_study(study, jobs=1 if record else jobs or _cores(), html=html))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
