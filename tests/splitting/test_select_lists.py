"""A table is cut into ranges only when that cannot change what its select list gives."""

import json

import pytest

from tests.jobs import discard, job, printed


@pytest.fixture(params=["mysql", "postgresql"])
def database(request):
    database = request.getfixturevalue(request.param)
    rows = ", ".join(f"({number}, {number % 10})" for number in range(1, 2001))
    database.execute(f"CREATE TABLE t (id int PRIMARY KEY, city int); INSERT INTO t VALUES {rows}")
    database.execute("ANALYZE TABLE t" if request.param == "mysql" else "ANALYZE t")
    return database


def split_job(database, column, writer):
    return job(database.reader("t", column=column, splitPk="id"), writer, channel=2, consistency="none")


@pytest.mark.parametrize(
    ("column", "expected"),
    [("distinct city", range(10)), ("count(*)", [2000]), ("row_number() over (order by id)", range(1, 2001))],
)
def test_what_spans_rows_is_read_whole(cli, database, column, expected):
    run = cli.run(split_job(database, [column], printed())).succeeded()
    assert sorted(map(int, run.stdout.split())) == list(expected)


def test_plain_expressions_are_still_split(cli, database):
    definition = split_job(database, ["id", "COALESCE(city, 0) + 1", "'count(*)'"], discard())
    assert json.loads(cli.plan(definition, "--json").stdout)["readers"] == 2


def test_literals_stay_as_written(cli, postgresql):
    postgresql.execute("CREATE TABLE t (a text); INSERT INTO t VALUES ('x')")
    reader = postgresql.reader("t", column=["'C:\\' || a", "'1,2'"])
    assert cli.run(job(reader, printed())).succeeded().stdout == "C:\\x\t1,2\n"
