"""The batch benchmark at a small size, with its real processes and its real SIGKILL."""

import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "batch.py"


def test_a_killed_batch_pays_for_no_finished_row_twice():
    done = subprocess.run(
        [sys.executable, BENCHMARK, "800"], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "finished rows paid twice: 0.00" in done.stdout
    assert "the budget counts 800." in done.stdout
