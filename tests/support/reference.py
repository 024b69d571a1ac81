"""Reference data recorded from other systems, read in place beside the checkout."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

needs_reference_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the reference data is not beside the checkout, in ../shared/data"
)


def load(name, default):
    """The parsed file, or `default` where the data is absent and the test will be skipped."""
    path = DATA / name
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else default
