import pytest

from greenroom import open_runtime
from support.chromium import browser as browser
from support.inspector import Shop, visiting
from support.loops import loop_factory as loop_factory


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
async def runtime():
    async with open_runtime() as runtime:
        yield runtime


@pytest.fixture
async def visitor(runtime):
    async with visiting(runtime) as visitor:
        yield visitor
