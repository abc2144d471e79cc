import pytest

from tests.jobs import job


@pytest.fixture
def copy(cli):
    """Fills a table, copies it with the real command into a new one, and returns the run."""

    def run(source, columns, rows, target, target_columns=None, query=None, rejects=0, common=None, **writer):
        source.execute(f"CREATE TABLE source ({columns}); INSERT INTO source VALUES {rows}")
        target.execute(f"CREATE TABLE target ({target_columns or columns})")
        reader = source.reader("source", query)
        definition = job(reader, target.writer("target", **writer), errorLimit={"record": rejects})
        finished = cli.run({**definition, "common": common}).succeeded()
        assert finished.report["records_dirty"] == rejects
        return finished

    return run


@pytest.fixture(params=["mysql", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def lax_mysql(mysql):
    mysql.execute("SET sql_mode = ''")
    return mysql
