import sqlite3
from contextlib import closing

import pytest

from greenroom.effects._stores.urls import open_store


@pytest.fixture
def path(tmp_path):
    return tmp_path / "desk.db"


@pytest.fixture
def url(path):
    return f"sqlite:///{path}"


@pytest.fixture
async def store(url):
    store = await open_store(url)
    yield store
    await store.aclose()


@pytest.fixture
def db(path):
    """Another program's connection to the store's file."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        yield db
