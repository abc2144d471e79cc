"""Several sources, failover, a source that is also the target, and the cases that other tools' users met."""

import threading
from hashlib import md5

import pytest

from tests.jobs import discard, job
from tests.servers import free_port
from tests.sqlite.files import Database


@pytest.fixture(params=["mysql", "postgresql"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["mysql", "postgresql", "sqlite"])
def database(request, tmp_path):
    if request.param != "sqlite":
        return request.getfixturevalue(request.param)
    file = Database(tmp_path / "db")
    file.execute = file.run
    return file


def insert(database, table, values):
    database.execute(f"INSERT INTO {table} VALUES " + ", ".join(f"({value})" for value in values))


def url_of(reader):
    urls = reader["parameter"]["connection"][0]["jdbcUrl"]
    return urls if isinstance(urls, str) else urls[0]


def copy(cli, database, channels, **reader):
    source = database.reader("t", splitPk="k", **reader)
    return cli.run(job(source, database.writer("copied"), channels, consistency="none")).succeeded().report


def assert_same(database):
    assert sorted(database.rows("SELECT * FROM copied"), key=str) == sorted(
        database.rows("SELECT * FROM t"), key=str
    )


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("char(32) COLLATE utf8mb4_general_ci", [f"'{md5(b'%d' % n).hexdigest()}'" for n in range(10_000)]),
        ("char(1) COLLATE utf8mb4_general_ci", [f"'{letter}'" for letter in "AbCdMz"]),
        ("int", [1, 50, "NULL", 100, "NULL"]),
        ("bigint", range(2_000_000_001, 2_000_010_004)),
    ],
    ids=["hashes", "mixed case", "nulls", "neighbours"],
)
def test_split_keys_lose_and_double_nothing(cli, mysql, column, values):
    mysql.execute(f"CREATE TABLE t (k {column}, KEY (k)); CREATE TABLE copied (k {column})")
    insert(mysql, "t", values)
    assert copy(cli, mysql, 7)["records_written"] == len(values)
    assert_same(mysql)


def test_an_empty_selection_still_runs_pre_sql_and_post_sql(cli, database):
    database.execute("CREATE TABLE t (k int PRIMARY KEY); CREATE TABLE copied (k int)")
    writer = database.writer(
        "copied", preSql=["INSERT INTO t VALUES (1)"], postSql=["INSERT INTO t VALUES (2)"]
    )
    reader = database.reader("t", splitPk="k", where="k < 0")
    assert cli.run(job(reader, writer, 4, consistency="none")).succeeded().report["records_read"] == 0
    assert database.rows("SELECT count(*) FROM t") == [(2,)]


def test_a_table_that_grows_during_planning_gives_no_key_twice(cli, server):
    server.execute("CREATE TABLE t (k int PRIMARY KEY); CREATE TABLE copied (k int)")
    insert(server, "t", range(5000))
    stop = threading.Event()

    def grow():
        start = 5000
        while not stop.wait(0.002):
            insert(server, "t", range(start, start := start + 20))

    growing = threading.Thread(target=grow)
    growing.start()
    try:
        copy(cli, server, 4)
    finally:
        stop.set()
        growing.join()
    keys = sorted(key for (key,) in server.rows("SELECT k FROM copied"))
    assert keys[:5000] == list(range(5000))
    assert len(keys) == len(set(keys))


@pytest.mark.parametrize(("tables", "channels", "total"), [("t", 2, 6000), ("u,t", 1, 9000)])
def test_a_job_does_not_read_its_own_writes(cli, database, tables, channels, total):
    for table in "tu":
        database.execute(f"CREATE TABLE {table} (k int); CREATE INDEX by_{table} ON {table} (k)")
        insert(database, table, range(3000))
    reader = database.reader(tables, column=["k + 1500"], splitPk="k")
    speed = {"channel": channels, "record": 10_000}
    cli.run(job(reader, database.writer("t"), consistency="none", speed=speed)).succeeded()
    assert database.rows("SELECT count(*) FROM t") == [(total,)]


def test_connections_table_ranges_and_failover(cli, database, tmp_path):
    for number in range(8, 12):
        database.execute(f"CREATE TABLE t_{number:02} (k int PRIMARY KEY)")
        insert(database, f"t_{number:02}", range(number * 100, number * 100 + 100))
    database.execute("CREATE TABLE copied (k int)")
    reader = database.reader("t", splitPk="k")
    url = url_of(reader)
    is_file = isinstance(database, Database)
    dead = f"{url}.missing" if is_file else url.replace(f":{database.server.port}/", f":{free_port()}/")
    reader["parameter"]["connection"] = [
        {"jdbcUrl": [dead, url], "table": ["t_[08-10]"]},
        {"jdbcUrl": [url, dead], "table": ["t_11"]},
    ]
    assert "Trying the next jdbcUrl" in cli.run(job(reader, database.writer("copied"), 6)).succeeded().stderr
    assert database.rows("SELECT k FROM copied ORDER BY k") == [(key,) for key in range(800, 1200)]


def test_the_readers_pre_sql_passes_over_a_source_that_is_not_ready(cli, tmp_path):
    files = [
        Database(tmp_path / f"db{k}", f"CREATE TABLE t (k INT); INSERT INTO t VALUES ({k})") for k in (1, 0)
    ]
    reader = files[0].reader(preSql=["SELECT k FROM t"])
    cli.run(job(reader, discard())).failed("preSql", "one row with 0")
    reader["parameter"]["connection"][0]["jdbcUrl"] = [file.url for file in files]
    assert "Trying the next jdbcUrl" in cli.run(job(reader, discard())).succeeded().stderr


def test_check_slave_refuses_a_replica_that_does_not_replicate(cli, mysql):
    definition = job(mysql.reader(querySql="SELECT 1", checkSlave=True), discard())
    cli.run(definition).succeeded()
    mysql.execute("SET GLOBAL read_only = 1")
    try:
        cli.run(definition).failed("is stopped")
    finally:
        mysql.execute("SET GLOBAL read_only = 0")


def test_mandatory_encoding_is_refused_unless_it_changes_nothing(cli, mysql):
    cli.run(job(mysql.reader(querySql="SELECT 1", mandatoryEncoding="UTF-8"), discard())).succeeded()
    cli.run(job(mysql.reader(querySql="SELECT 1", mandatoryEncoding="GBK"), discard())).failed(
        "mandatoryEncoding"
    )


@pytest.mark.parametrize(("source", "channels"), [("bin", 1), ("general_ci", 3)])
def test_a_laxer_target_collation_keeps_the_order(cli, mysql, source, channels):
    for table, collation in (("t", source), ("copied", "general_ci")):
        mysql.execute(f"CREATE TABLE {table} (k varchar(9) COLLATE utf8mb4_{collation} PRIMARY KEY)")
    run = cli.run(job(mysql.reader("t"), mysql.writer("copied", writeMode="replace"), 3)).succeeded()
    assert run.report["channels"] == channels
