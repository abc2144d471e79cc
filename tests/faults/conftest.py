import pytest

from tests.faults.scene import MysqlScene, PostgresqlScene


@pytest.fixture(params=["mysql", "postgresql"])
def scene(request):
    kind = MysqlScene if request.param == "mysql" else PostgresqlScene
    return kind(request.getfixturevalue(request.param))
