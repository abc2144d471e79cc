"""Write modes, rejected rows, limits and failures."""

import os
import signal
import time
import uuid

import pytest

from tests.jobs import job
from tests.mysql.server import TEST_OPTIONS, Database, free_port, throwaway_server

ALLOW_REJECTS = {"errorLimit": {"record": 1000}}


def tables(mysql, rows, target="id INT PRIMARY KEY, v VARCHAR(5)", engine="InnoDB"):
    mysql.execute("CREATE TABLE source (id INT PRIMARY KEY, v TEXT)")
    mysql.execute("INSERT INTO source VALUES (%s, %s)", rows)
    mysql.execute(f"CREATE TABLE target ({target}) ENGINE = {engine}")


def copy(mysql, channel=1, setting=None, **parameter):
    return job(mysql.reader("source"), mysql.writer("target", **parameter), channel, **(setting or {}))


def target_rows(mysql):
    return mysql.rows("SELECT * FROM target ORDER BY id")


def wait_for(mysql, sql):
    deadline = time.monotonic() + 30
    while not (rows := mysql.rows(sql)):
        assert time.monotonic() < deadline, sql
        time.sleep(0.15)  # InnoDB refreshes its views only after 0.1 s without a look
    return rows


def blocked_writer(mysql):
    """The id of the job's connection, once it waits for a row lock."""
    return wait_for(
        mysql,
        "SELECT id FROM information_schema.INNODB_TRX JOIN information_schema.PROCESSLIST "
        "ON id = trx_mysql_thread_id WHERE trx_state = 'LOCK WAIT' AND db = DATABASE()",
    )[0][0]


@pytest.mark.parametrize(
    ("mode", "first", "dirty"),
    [
        ("insert", (1, "old", 9), 1),
        ("insert ignore", (1, "old", 9), 0),
        ("REPLACE INTO", (1, "new", None), 0),
        ("update (id)", (1, "new", 9), 0),
    ],
)
def test_write_modes(mysql, cli, mode, first, dirty):
    tables(mysql, [(1, "new"), (2, "new")], "id INT PRIMARY KEY, v TEXT, other INT")
    mysql.execute("INSERT INTO target VALUES (1, 'old', 9)")
    run = cli.run(copy(mysql, setting=ALLOW_REJECTS, column=["id", "v"], writeMode=mode)).succeeded()
    assert target_rows(mysql) == [first, (2, "new", None)]
    assert run.report["records_dirty"] == dirty


def test_insert_ignore_lets_the_server_cut_values(mysql, cli):
    tables(mysql, [(1, "far too long")])
    cli.run(copy(mysql, writeMode="insert ignore")).succeeded()
    assert target_rows(mysql) == [(1, "far t")]


def test_session_pre_sql_and_post_sql(mysql, cli):
    tables(mysql, [(1, "a")], "id INT, v TEXT, who TEXT")
    mysql.execute("CREATE TRIGGER stamp BEFORE INSERT ON target FOR EACH ROW SET NEW.who = @who")
    mysql.execute("INSERT INTO target (id) VALUES (7)")
    definition = copy(
        mysql,
        column=["id", "v"],
        session=["SET @who = 'job'", "SET autocommit = 0"],
        preSql=["DELETE FROM @table"],
        postSql=["UPDATE @table SET v = CONCAT(v, '%')"],
    )
    cli.run(definition).succeeded()
    assert target_rows(mysql) == [(1, "a%", "job")]


def test_odd_names_and_a_table_that_pre_sql_creates(mysql, cli):
    tables(mysql, [(1, "a")])
    writer = mysql.writer(
        "`a ``b?`", preSql=["CREATE TABLE @table (`order` INT, `中 ?` TEXT)"], writeMode="update"
    )
    cli.run(job(mysql.reader("source"), writer)).succeeded()
    assert mysql.rows("SELECT * FROM `a ``b?`") == [(1, "a")]


def test_each_table_of_several_gets_its_own_rows(mysql, cli):
    mysql.execute("CREATE TABLE t_0 (n INT); CREATE TABLE t_1 (n TEXT)")
    cli.run(job(mysql.reader(querySql=["SELECT 0", "SELECT 1"]), mysql.writer("t_[0-1]"))).succeeded()
    assert (mysql.rows("SELECT * FROM t_0"), mysql.rows("SELECT * FROM t_1")) == ([(0,)], [("1",)])


@pytest.mark.parametrize("session", [[], ["SET unique_checks = 0, foreign_key_checks = 0"]])
@pytest.mark.parametrize(("engine", "count"), [("InnoDB", 20000), ("MyISAM", 1500)])
def test_bad_rows_are_rejected_and_the_others_arrive_once(mysql, cli, engine, count, session):
    bad = {0: "too long", 700: "😀", 701: "😀", 1100: "no", 1499: None}
    tables(
        mysql,
        [(n, bad.get(n, "ok")) for n in range(count)],
        "id INT, v VARCHAR(5) CHARACTER SET latin1 NOT NULL CHECK (v <> 'no')",
        engine,
    )
    run = cli.run(copy(mysql, 2, ALLOW_REJECTS, session=session)).succeeded()
    assert target_rows(mysql) == [(n, "ok") for n in range(count) if n not in bad]
    assert dict(row["values"] for row in run.rejected) == bad


@pytest.mark.parametrize("session", [[], ["SET unique_checks = 0, foreign_key_checks = 0"]])
def test_of_two_rows_with_one_key_the_second_is_rejected(mysql, cli, session):
    """With those checks off, MariaDB loads an empty table in bulk, and finds duplicates late."""
    tables(mysql, [(n, "a") for n in range(300)])
    reader = mysql.reader(querySql="SELECT IF(id % 100 = 99, id - 50, id), v FROM source")
    run = cli.run(job(reader, mysql.writer("target", session=session), **ALLOW_REJECTS)).succeeded()
    assert target_rows(mysql) == [(n, "a") for n in range(300) if n % 100 != 99]
    assert [row["values"][0] for row in run.rejected] == [49, 149, 249]


def test_a_value_changed_in_a_table_that_cannot_roll_back_fails_the_job(mysql, cli):
    tables(mysql, [(1, "a")], "id INT, v TINYTEXT", "MyISAM")
    mysql.execute("ALTER TABLE source MODIFY v TEXT; UPDATE source SET v = CONCAT(v, SPACE(300))")
    cli.run(copy(mysql, setting=ALLOW_REJECTS)).failed("cannot roll back")


def test_a_view_of_a_table_that_cannot_roll_back_gets_no_row_twice(mysql, cli):
    tables(mysql, [(1, "a"), (2, "😀")], "id INT, v TEXT CHARACTER SET latin1", "MyISAM")
    mysql.execute("CREATE VIEW front AS SELECT * FROM target")
    cli.run(job(mysql.reader("source"), mysql.writer("front"), **ALLOW_REJECTS)).failed("cannot roll back")
    assert target_rows(mysql) == [(1, "a")]


def test_rounding_in_a_generated_column_rejects_nothing(mysql, cli):
    rows = [(n, "a") for n in range(3000)]
    tables(mysql, rows, "id INT, v TEXT, third DECIMAL(9,1) AS (id / 3) STORED")
    cli.run(copy(mysql)).succeeded()
    assert mysql.rows("SELECT id, v FROM target ORDER BY id") == rows


def test_a_wide_table_stays_within_the_placeholder_limit(mysql, cli):
    mysql.execute(f"CREATE TABLE source ({', '.join(f'c{n} INT DEFAULT {n}' for n in range(1000))})")
    mysql.execute(f"CREATE TABLE target LIKE source; INSERT INTO source VALUES {', '.join(['()'] * 200)}")
    cli.run(copy(mysql)).succeeded()
    assert mysql.rows("SELECT COUNT(*), SUM(c999) FROM target") == [(200, 999 * 200)]


@pytest.fixture(scope="module")
def small_server():
    with throwaway_server(*TEST_OPTIONS, "--max-allowed-packet=20M") as server:
        yield server


def test_rows_pass_16_mib_up_to_max_allowed_packet(small_server, cli):
    half = 10 * 2**20
    # With its 9 + 1 + 1 + 4 + 4 + 4 + 1 bytes of framing, the second row fills one packet exactly.
    sizes = [(1, 1), (half, 2**24 - 1 - 24 - half), (half, half - 25), (half, half - 24), (2, 2)]
    with small_server.database() as mysql:
        mysql.execute("CREATE TABLE source (a LONGBLOB, b LONGBLOB); CREATE TABLE target LIKE source")
        for size in sizes:
            mysql.execute("INSERT INTO source VALUES (REPEAT('a', {}), REPEAT('b', {}))".format(*size))
        run = cli.run(copy(mysql, setting=ALLOW_REJECTS)).succeeded()
        assert mysql.rows("SELECT LENGTH(a), LENGTH(b) FROM target") == sizes[:3] + sizes[4:]
        assert "max_allowed_packet" in run.rejected[0]["reason"]


def test_few_statements_are_prepared_and_one_is_enough(small_server, cli):
    with small_server.database() as mysql:
        rows = [(n, "a") for n in range(5000)]
        tables(mysql, rows)
        prepared = "SHOW GLOBAL STATUS LIKE 'Com_stmt_prepare'"
        before = int(mysql.rows(prepared)[0][1])
        cli.run(copy(mysql, batchSize=47)).succeeded()
        assert int(mysql.rows(prepared)[0][1]) - before < 20
        mysql.execute("SET GLOBAL max_prepared_stmt_count = 2")  # the reader has one
        try:
            cli.run(copy(mysql, batchSize=47, preSql=["TRUNCATE @table"])).succeeded()
        finally:
            mysql.execute("SET GLOBAL max_prepared_stmt_count = DEFAULT")
        assert target_rows(mysql) == rows


@pytest.mark.parametrize("mishap", ["deadlock", "lock wait", "lost connection"])
def test_a_transaction_that_the_server_ends_is_replayed(mysql, cli, mishap):
    rows = [(n, "a") for n in range(5)]
    tables(mysql, rows)
    with mysql.server.connect(mysql.name) as rival:
        rival.run("BEGIN")
        # The server sacrifices the lighter transaction.
        rival.run(f"INSERT INTO target VALUES {', '.join(f'({n}, NULL)' for n in range(4, 100))}")
        process = cli.start(
            copy(mysql, session=[f"SET innodb_lock_wait_timeout = {1 if 'wait' in mishap else 50}"])
        )
        writer = blocked_writer(mysql)
        if mishap == "deadlock":
            rival.run("INSERT INTO target VALUES (0, NULL)")
        elif mishap == "lock wait":
            time.sleep(2.2)
        else:
            mysql.execute(f"KILL {writer}")
        rival.run("ROLLBACK")
    run = cli.finish(process).succeeded()
    assert target_rows(mysql) == rows
    assert run.report["tallies"]["transactions_replayed"] >= 1


def test_a_job_does_not_move_to_another_server_part_way(mysql, cli):
    tables(mysql, [(1, "a")])
    with throwaway_server() as first, throwaway_server() as second:
        for server in (second, first):
            rival = server.connect(allowMultiQueries="true")
            rival.run("CREATE DATABASE d; USE d; CREATE TABLE target (id INT PRIMARY KEY, v TEXT)")
        rival.run("BEGIN; INSERT INTO target VALUES (1, NULL)")
        url = first.url("d").replace("/d", f",{second.host}:{second.port}/d")
        process = cli.start(copy(mysql, url=url, username=first.user, password=first.password))
        blocked_writer(Database(first, "d", first.connect("d")))
        os.kill(first.pid, signal.SIGKILL)
        cli.finish(process).failed("restarted or was replaced")


@pytest.mark.parametrize(
    ("target", "change", "phrase"),
    [
        ("id INT, v TEXT", lambda mysql: {"password": "wr0ng-Pw"}, "Access denied"),
        ("id INT, v TEXT", lambda mysql: {"url": mysql.server.url("nowhere")}, "Unknown database"),
        ("id INT, v TEXT", lambda mysql: {"url": mysql.server.url()}, "Name the database"),
        (
            "id INT, v TEXT",
            lambda mysql: {"url": f"jdbc:mysql://127.0.0.1:{free_port()}/d"},
            "Cannot connect",
        ),
        ("id INT, v TEXT", lambda mysql: {"column": ["id", "w"]}, "has no column w"),
        ("id INT, v TEXT", lambda mysql: {"session": ["SET nonsense = 1"]}, "nonsense"),
        ("id TIME, v TEXT", lambda mysql: {}, "cannot go into column id"),
        ("id INT, v INT AS (id + 1)", lambda mysql: {"column": ["id", "v"]}, "is generated"),
        ("id INT, v TEXT, w INT NOT NULL", lambda mysql: {"column": ["id", "v"]}, "has no default"),
    ],
)
def test_a_job_that_cannot_work_leaves_the_target_alone(mysql, cli, target, change, phrase):
    tables(mysql, [(1, "a")], target)
    mysql.execute("INSERT IGNORE INTO target (id) VALUES (7)")
    run = cli.run(copy(mysql, preSql=["TRUNCATE @table"], **change(mysql))).failed(phrase)
    assert len(target_rows(mysql)) == 1
    for password in filter(None, ("wr0ng-Pw", mysql.server.password)):
        assert password not in run.stdout + run.stderr + str(run.report)


def test_a_missing_privilege_is_found_before_pre_sql(mysql, cli):
    tables(mysql, [(1, "a")])
    user = f"u{uuid.uuid4().hex[:12]}"
    mysql.execute(f"INSERT INTO target VALUES (7, 'a'); CREATE USER {user} IDENTIFIED BY 'Some-Pw1'")
    try:
        mysql.execute(f"GRANT SELECT, DELETE ON target TO {user}")
        definition = copy(mysql, username=user, password="Some-Pw1", preSql=["DELETE FROM @table"])
        cli.run(definition).failed("INSERT command denied")
    finally:
        mysql.execute(f"DROP USER {user}")
    assert target_rows(mysql) == [(7, "a")]
