"""Runs the tests in `on_ray/` together, on one real Ray in a network of its own."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import with_ray
from support.postgres import find_binaries

HERE = Path(__file__).parent
ROOT = HERE.parents[2]


def test_on_a_real_ray():
    give_up = pytest.fail if os.environ.get("GREENROOM_REQUIRE_RAY") else pytest.skip
    if not (find_spec("ray") and find_binaries()):
        give_up("It needs Ray and PostgreSQL")
    tests = [sys.executable, "-m", "pytest", "-x", HERE / "on_ray"]
    # Ray leaves files for the garbage collector to close.
    tests += ["-p", "no:cacheprovider", "-W", "ignore::ResourceWarning"]
    importable = os.pathsep.join(map(str, [HERE / "on_ray", ROOT / "benchmarks"]))
    done = subprocess.run(
        [sys.executable, with_ray.__file__, *tests],
        env=os.environ | {"PYTHONPATH": importable},
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode == with_ray.NO_NAMESPACE:
        give_up(done.stdout)
    assert done.returncode == 0, done.stdout
