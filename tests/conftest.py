import gc
import signal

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
