import gc
import math
import signal

import pytest
import trio
from hypothesis import settings

pytest_plugins = ["support.postgres"]

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Else the garbage collector walks every collected test, over and over."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@pytest.fixture
def autojump_clock(autojump_clock, monkeypatch):
    """It stands still while a thread works, or every timeout would race with that thread."""
    run_sync, threads = trio.to_thread.run_sync, 0

    async def run_sync_in_no_time(*arguments, **options):
        nonlocal threads
        threads += 1
        autojump_clock.autojump_threshold = math.inf
        try:
            return await run_sync(*arguments, **options)
        finally:
            threads -= 1
            if not threads:
                autojump_clock.autojump_threshold = 0

    monkeypatch.setattr(trio.to_thread, "run_sync", run_sync_in_no_time)
    return autojump_clock
