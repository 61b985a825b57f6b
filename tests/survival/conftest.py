import pytest
from survival.supervised import Supervised


@pytest.fixture
def supervised(tmp_path):
    return Supervised(tmp_path)
