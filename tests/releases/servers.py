"""Fixtures for databases on any release of a server. A test that names a fetched one is marked `releases`."""

import inspect
import re
from contextlib import ExitStack
from itertools import count

import pytest

from tests.mysql import server as mysql
from tests.postgresql import server as postgresql
from tests.releases.fetch import is_release, program
from tests.sqlite.files import Database as SqliteFile

_USUAL_FIXTURES = {"mysql_server", "postgresql_server", "s3_server"}
_USUAL_NAMES = re.compile(r"\b(mysql|postgres|s3)", re.IGNORECASE)


def pytest_addoption(parser):
    parser.addoption(
        "--usual-servers-only",
        action="store_true",
        help="leave out the tests that use none of the usual MySQL, PostgreSQL and S3 servers",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("usual_servers_only"):
        config.hook.pytest_deselected(items=[item for item in items if not _may_use_usual_server(item)])
        items[:] = filter(_may_use_usual_server, items)


def _may_use_usual_server(item):
    """A test that picks its server as it runs names it in a parameter, or in its own text."""
    if _USUAL_FIXTURES.intersection(item.fixturenames):
        return True
    text = inspect.getsource(item.function) + item.name.removeprefix(item.originalname)
    can_pick = "request" in item.fixturenames
    return "throwaway_server" in text or (can_pick and bool(_USUAL_NAMES.search(text)))


def release(name):
    """A parameter for a test, such as "mysql-9", that only `make test-servers` runs."""
    return pytest.param(name, marks=pytest.mark.releases)


@pytest.fixture(scope="session")
def release_server():
    """Gives the server of a fetched release, and starts it when it is first asked for."""
    servers = {}
    with ExitStack() as running:

        def server(name):
            if name not in servers:
                kind = mysql if name.startswith("mysql") else postgresql
                starting = kind.throwaway_server(*kind.TEST_OPTIONS, program=program(name))
                servers[name] = running.enter_context(starting)
            return servers[name]

        yield server


@pytest.fixture
def new_database(request, release_server, tmp_path):
    """Makes a database on the usual "mysql" or "postgresql" server, "mariadb", "sqlite" or a release."""
    numbers = count()
    with ExitStack() as databases:

        def database(name, **options):
            if name == "sqlite":
                return SqliteFile(tmp_path / f"database_{next(numbers)}.db", "PRAGMA user_version = 0")
            server = release_server(name) if is_release(name) else request.getfixturevalue(f"{name}_server")
            return databases.enter_context(server.database(**options))

        yield database
