import pytest

from tests.jobs import Cli


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)
