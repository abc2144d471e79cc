"""What a target does to rows by itself is prevented in a replica, and counted in a job."""

import uuid

import pytest

from tests.jobs import job
from tests.mysql.server import throwaway_server
from tests.releases.fetch import program


def counts(run):
    return run.report["records_written"], run.report["records_skipped"], run.report["tallies"]


@pytest.fixture
def source(new_database):
    database = new_database("sqlite")
    database.execute(
        "CREATE TABLE t (id INT, v INT); INSERT INTO t VALUES (0, 1), (5, 1), (NULL, 2), (7, NULL)"
    )
    return database


@pytest.mark.parametrize(("name", "key"), [("mysql", "int AUTO_INCREMENT"), ("sqlite", "INTEGER")])
def test_null_is_not_numbered_in_a_copy(cli, new_database, source, name, key):
    target = new_database(name)
    target.execute(f"CREATE TABLE t (id {key} PRIMARY KEY, v int DEFAULT 9)")
    assert [row["values"] for row in cli.copy(source, target).failed().rejected] == [[None, 2]]
    assert target.rows("SELECT * FROM t ORDER BY id") == [(0, 1), (5, 1), (7, None)]
    writer = target.writer("t", preSql="DELETE FROM t", writeMode="replace")
    run = cli.run(job(source.reader("t"), writer)).succeeded()
    assert run.report["tallies"] == {"nulls_replaced_in t.id": 1}


@pytest.mark.parametrize(
    ("clause", "rejected", "in_a_job"),
    [
        ("UNIQUE ON CONFLICT IGNORE", [5, 1], (3, 1, {"rows_ignored": 1})),
        ("UNIQUE ON CONFLICT REPLACE", [5, 1], (4, 0, {"rows_overwritten": 1})),
        ("NOT NULL ON CONFLICT REPLACE DEFAULT 9", [7, None], (4, 0, {"nulls_replaced_in t.v": 1})),
    ],
)
def test_the_conflict_clauses_of_sqlite(cli, new_database, source, clause, rejected, in_a_job):
    target = new_database("sqlite")
    target.execute(f"CREATE TABLE t (id INT, v INT {clause})")
    assert [row["values"] for row in cli.copy(source, target).failed().rejected] == [rejected]
    assert (
        counts(cli.run(job(source.reader("t"), target.writer(preSql="DELETE FROM t"))).succeeded())
        == in_a_job
    )


@pytest.mark.parametrize("name", ["mysql", "postgresql", "sqlite"])
def test_ignored_rows_are_not_written(cli, new_database, source, name):
    target = new_database(name)
    target.execute("CREATE TABLE t (id int, v int UNIQUE)")
    run = cli.run(job(source.reader("t"), target.writer("t", writeMode="insert ignore"))).succeeded()
    assert counts(run) == (3, 1, {"rows_ignored": 1})
    assert "3 written, 0 rejected, 1 skipped" in run.stderr


@pytest.mark.parametrize(
    ("name", "behaviour", "written"),
    [
        ("sqlite", "CREATE TRIGGER g BEFORE INSERT ON t WHEN new.v = 1 BEGIN SELECT RAISE(IGNORE); END", 2),
        ("postgresql", "CREATE RULE r AS ON INSERT TO t WHERE new.v = 1 DO INSTEAD NOTHING", 2),
        ("postgresql", "CREATE RULE r AS ON INSERT TO t DO INSTEAD INSERT INTO other VALUES (new.v)", 0),
    ],
)
def test_rows_that_a_trigger_or_rule_keeps_out_are_not_written(
    cli, new_database, source, name, behaviour, written
):
    target = new_database(name)
    target.execute(f"CREATE TABLE t (id int, v int); CREATE TABLE other (v int); {behaviour}")
    expected = written, 4 - written, {"rows_skipped_by_triggers_or_rules": 4 - written}
    assert counts(cli.copy(source, target, "--fire-triggers").succeeded()) == expected
    assert counts(cli.run(job(source.reader("t"), target.writer("t"))).succeeded()) == expected


def test_insert_ignore_counts_the_values_that_mysql_cuts(cli, new_database, source):
    target = new_database("mysql")
    target.execute("CREATE TABLE t (id int, v int NOT NULL)")
    run = cli.run(job(source.reader("t"), target.writer("t", writeMode="insert ignore"))).succeeded()
    assert counts(run) == (4, 0, {"values_changed_to_fit": 1})


@pytest.mark.releases
def test_an_ordinary_account_loads_oracles_mysql_natively_with_few_listed_warnings(cli):
    with (
        throwaway_server("--max-error-count=64", program=program("mysql-9")) as server,
        server.database() as database,
    ):
        account = f"u{uuid.uuid4().hex[:8]}"
        database.execute(
            f"CREATE USER {account} IDENTIFIED BY 'plain';"
            f"GRANT SELECT, INSERT ON {database.name}.* TO {account};"
            "CREATE TABLE s (id int PRIMARY KEY, v text); CREATE TABLE t (id int PRIMARY KEY, v tinytext);"
            "INSERT INTO s SELECT seq, IF(seq % 2, 'x', REPEAT(' ', 300)) FROM seq_1_to_400"
        )
        login = {"username": account, "password": "plain"}
        run = cli.run(job(database.reader("s", **login), database.writer("t", **login))).failed()
        assert (run.report["records_written"], run.report["records_dirty"]) == (200, 200)
        assert int(database.rows("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'")[0][1]) > 1
