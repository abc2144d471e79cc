import pytest

from tests.jobs import Cli

pytest_plugins = ["tests.mysql.server", "tests.postgresql.server"]


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)
