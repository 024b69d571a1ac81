import signal

import pytest
import trio

PATIENCE_SECONDS = 120


@pytest.fixture(autouse=True)
def _fail_rather_than_hang():
    """These tests wait on pipes, processes and sockets, of which a broken one says nothing."""

    def fail():
        pytest.fail(f"The test was still waiting after {PATIENCE_SECONDS} seconds.")

    def give_up(*_):
        if trio.lowlevel.in_trio_run():
            # Trio then cancels every task. Raising here would leave its loop half run.
            trio.lowlevel.current_trio_token().run_sync_soon(fail)
        else:
            fail()

    usual = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE_SECONDS)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, usual)
