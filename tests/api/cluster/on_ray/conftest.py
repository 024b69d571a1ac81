import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def connection():
    if not os.environ.get("GREENROOM_WITH_RAY"):
        pytest.exit("These tests run only inside tests/support/with_ray.py.")
    import ray

    ray.init(address="auto")
    yield
    ray.shutdown()
