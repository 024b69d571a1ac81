"""The pytest plugin: `--greenroom-seed`, `--greenroom-seeds`, and how to rerun a failure.

Every pytest run loads this, so it stays outside `greenroom.simulation`, which would load trio.
"""

from __future__ import annotations

import os
import shlex
import sys

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the options."""
    group = parser.getgroup("greenroom", "Greenroom's simulator")
    group.addoption(
        "--greenroom-seed",
        metavar="N",
        type=int,
        help="Explore only this seed, and use it for each simulation or sweep that names none.",
    )
    group.addoption(
        "--greenroom-seeds",
        metavar="N",
        type=int,
        help="Explore this many seeds, whatever each test asks for.",
    )


def pytest_configure(config: pytest.Config) -> None:
    """Put the options in force for this run of pytest."""
    seed, seeds = config.getoption("greenroom_seed"), config.getoption("greenroom_seeds")
    if seed is None and seeds is None:
        return
    if seed is not None and not 0 <= seed < 2**63:
        raise pytest.UsageError(f"--greenroom-seed={seed}: give a number from 0 up to 2**63.")
    if seeds is not None and seeds < 1:
        raise pytest.UsageError(f"--greenroom-seeds={seeds}: give a count from 1 up.")

    from greenroom.simulation._search.overrides import overrides

    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    patch.setattr(overrides, "seed", seed)
    patch.setattr(overrides, "seeds", seeds)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    """Add the command that reruns it to each `SimulationFailure`, before pytest describes it."""
    if call.excinfo is None or "greenroom.simulation" not in sys.modules:
        return

    from greenroom.effects._groups import leaves
    from greenroom.simulation import SimulationFailure

    for error in leaves(call.excinfo.value):
        # One without a trace tried nothing, under any seed.
        if isinstance(error, SimulationFailure) and error.trace is not None:
            error.add_note(f"Rerun:\n  pytest {_argument(item)} --greenroom-seed={error.seed}")


def _argument(item: pytest.Item) -> str:
    """A node id starts at the root folder, but an argument where pytest was started."""
    _, colons, name = item.nodeid.partition("::")
    return shlex.quote(
        os.path.relpath(item.path, item.config.invocation_params.dir) + colons + name
    )
