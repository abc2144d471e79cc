import json

import pytest

from tests.jobs import connector, job
from tests.sqlite.files import Database, numbers

ROWS = 60_000
SCHEMA = "(id INTEGER PRIMARY KEY, k INT, name TEXT)"
FILL = f"{numbers(ROWS)} SELECT n, nullif(n % 1000 - 500, 0), hex(randomblob(30)) FROM s"


@pytest.fixture
def source(tmp_path):
    return Database(tmp_path / "source.db", f"CREATE TABLE t {SCHEMA}; INSERT INTO t {FILL}")


@pytest.fixture
def target(tmp_path):
    return Database(tmp_path / "target.db", f"CREATE TABLE t {SCHEMA}")


def test_sqlite_to_sqlite_keeps_every_value_and_its_storage_class(cli, tmp_path):
    types = ["INTEGER", "REAL", "TEXT", "BLOB", "", "NUMERIC", "DATE", "DECIMAL(5,2)", "BOOLEAN", "STRING"]
    schema = f"CREATE TABLE t ({', '.join(f'c{n} {name}' for n, name in enumerate(types))})"
    source, target = (Database(tmp_path / name, schema) for name in ("source.db", "target.db"))
    values = [None, 0, -(2**63), 2**63 - 1, 0.1 + 0.2, 2.0, -0.0, 1e308, float("inf"), "", "007", "1e5", " 1"]
    values += ["a\0b", "12\0", "😀", "2024-02-30", b"", b"\xff\0", b"12"]
    source.insert("t", [[value] * len(types) for value in values])
    broken_text = ", ".join(["CAST(x'61ff00' AS TEXT)"] * len(types))
    source.run(f"INSERT INTO t VALUES ({broken_text})")
    cli.run(job(source.reader(), target.writer())).succeeded()
    exact = ", ".join(f"typeof(c{n}), iif(typeof(c{n}) = 'text', hex(c{n}), c{n})" for n in range(len(types)))
    assert repr(target.rows(f"SELECT {exact} FROM t")) == repr(source.rows(f"SELECT {exact} FROM t"))


def test_rejected_rows_are_saved_with_their_values(cli, source, target):
    target.run("INSERT INTO t VALUES (2, 0, 'old')")
    reader = source.reader(column=["id", "0.5", "'x'"], where="id < 4")
    run = cli.run(job(reader, target.writer(postSql=["DELETE FROM t"]))).failed("errorLimit")
    assert [row["values"] for row in run.rejected] == [[2, 0.5, "x"]]
    assert len(target.rows()) == 3


@pytest.mark.parametrize(("consistency", "tasks"), [("snapshot", 6), ("none", 30)])
def test_many_channels_write_one_file(cli, source, target, consistency, tasks):
    run = cli.run(job(source.reader(splitPk="`k`"), target.writer(), 6, consistency=consistency)).succeeded()
    assert (run.report["tasks"], run.report["consistent"]) == (tasks, consistency == "snapshot")
    assert target.rows() == source.rows()
    assert target.rows("PRAGMA journal_mode") == [("delete",)]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_source_and_target_share_a_file(cli, source, journal):
    source.run(f"PRAGMA journal_mode = {journal}; CREATE TABLE u {SCHEMA}; INSERT INTO u SELECT * FROM t")
    source.run("CREATE TABLE twice (id, k, name)")
    cli.run(job(source.reader("t,u"), source.writer("twice"), 3)).succeeded()
    assert source.rows("SELECT * FROM twice ORDER BY id") == [row for row in source.rows() for _ in "tu"]
    assert source.rows("PRAGMA journal_mode") == [(journal,)]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_table_copied_into_itself_is_read_once(cli, source, journal):
    source.run(f"PRAGMA journal_mode = {journal}")
    reader = source.reader(column=[f"id + {ROWS}", "k", "name"], splitPk="id")
    cli.run(job(reader, source.writer(), 2, consistency="none")).succeeded()
    assert source.rows("SELECT count(*) FROM t") == [(2 * ROWS,)]


@pytest.mark.parametrize(
    ("parameter", "tasks", "notice"),
    [
        ({"splitPk": "id"}, 20, ""),
        ({"splitPk": "id", "splitFactor": 1}, 4, ""),
        ({"splitPk": "id", "table": "t,t"}, 20, ""),
        ({"splitPk": "id", "where": "id < 0"}, 4, "too few values"),
        ({"splitPk": "name"}, 20, ""),
    ],
)
def test_split_factor_sets_the_number_of_ranges(cli, source, target, parameter, tasks, notice):
    plan = cli.plan(job(source.reader(**parameter), target.writer(), 4, consistency="none"), "--json")
    assert json.loads(plan.succeeded().stdout)["tasks"] == tasks
    assert notice in plan.stderr


def test_an_omitted_rowid_is_numbered_in_the_sources_order(cli, source, target):
    reader = connector("sqlitereader", **source.query("SELECT id, name FROM t ORDER BY id DESC", column=[]))
    run = cli.run(job(reader, target.writer(column=["k", "name"]), 4)).succeeded()
    assert run.report["channels"] == 1
    assert target.rows("SELECT DISTINCT id + k FROM t") == [(ROWS + 1,)]


def test_task_n_fills_table_n(cli, source, target):
    target.run(f"CREATE TABLE t0 {SCHEMA}; CREATE TABLE t1 {SCHEMA}")
    queries = source.query("SELECT * FROM t WHERE id < 3", "SELECT * FROM t WHERE id > 2")
    writer = target.writer("t[0-1]", preSql=["DELETE FROM @table"])
    cli.run(job(connector("sqlitereader", **queries), writer, 4)).succeeded()
    cli.run(job(source.reader(), writer, 4)).failed("2 tables")
    assert target.rows("SELECT * FROM t0") + target.rows("SELECT * FROM t1") == source.rows()
    assert len(target.rows("SELECT * FROM t0")) == 2


def test_a_broken_source_leaves_the_target_untouched(cli, source, target):
    target.run("INSERT INTO t VALUES (1, 2, 'kept')")
    cli.run(job(source.reader(where="nope"), target.writer(preSql=["DELETE FROM t"]))).failed("nope")
    assert target.rows() == [(1, 2, "kept")]
