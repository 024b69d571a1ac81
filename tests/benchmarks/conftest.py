from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def importable_harness(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
