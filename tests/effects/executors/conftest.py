import signal

import pytest

PATIENCE_SECONDS = 120


@pytest.fixture(autouse=True)
def _fail_rather_than_hang():
    """These tests wait on pipes, processes and sockets, of which a broken one says nothing."""

    def give_up(*_):
        pytest.fail(f"The test was still waiting after {PATIENCE_SECONDS} seconds.")

    usual = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE_SECONDS)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, usual)
