import pytest

from greenroom.telemetry import uninstrument
from support.loops import loop_factory  # noqa: F401
from support.traces import Backend


@pytest.fixture
def backend(caplog):
    """Telemetry is on. Afterwards every span has ended once, and the SDK has no complaint."""
    backend = Backend()
    backend.instrument()
    yield backend
    uninstrument()
    assert backend.are_all_ended
    watched = ("opentelemetry", "greenroom.telemetry")
    assert not [r.getMessage() for r in caplog.get_records("call") if r.name.startswith(watched)]
