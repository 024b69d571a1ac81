import os
import shutil
import sys
from pathlib import Path

import pytest
import trio

EXAMPLE = Path(__file__).parents[4] / "examples/coding_agent.py"
GIT = shutil.which("git")


@pytest.mark.skipif(GIT is None, reason="git is not installed")
async def test_the_example_fixes_the_test_with_one_approval(either_way, tmp_path):
    (tmp_path / "git").symlink_to(GIT)
    env = os.environ | {"PATH": f"{os.environ['PATH']}:{tmp_path}"}
    finished = await trio.run_process([sys.executable, EXAMPLE], env=env, capture_stdout=True)
    printed = finished.stdout.decode()

    assert printed.count("Approved:") == 1
    steps = [
        "FAILED (failures=1)",
        "prices.py:1:",
        "\n    OK\n",
        "4410",
        "+    return cents * (100",
    ]
    positions = [printed.index(step) for step in steps]
    assert positions == sorted(positions)
    assert ("not confined" in printed) == (either_way == "unconfined")
