import pytest


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.fixture(params=["sqlite", "postgres"])
def durable(request):
    return request.getfixturevalue(request.param)
