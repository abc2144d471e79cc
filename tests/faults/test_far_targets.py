"""A target whose round trips are slow gets few of them, and the same rows."""

import pyarrow as pa
import pytest

import fastdatax
from tests.jobs import job
from tests.slow_link import slow_link

ROWS = 60_000
NOTE = "LEFT(SHA2(seq, 256), 32)"
COUNTS = "SELECT COUNT(*), SUM(note = LEFT(SHA2(id, 256), 32)) FROM t"
COLUMNS = "(id int PRIMARY KEY, note text)"


def statements(database):
    if database.server.scheme == "mysql":
        return int(database.rows("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'")[0][1])
    return database.rows("SELECT COUNT(DISTINCT xmin::text) FROM t")[0][0]


@pytest.mark.parametrize(("engine", "most_statements"), [("mysql", 150), ("postgresql", 5)])
def test_rows_arrive_in_few_statements(request, cli, postgresql, engine, most_statements):
    target = request.getfixturevalue(engine)
    postgresql.execute(
        f"CREATE TABLE s {COLUMNS}; "
        f"INSERT INTO s SELECT n, repeat(md5(n::text), 6) FROM generate_series(1, {ROWS}) n"
    )
    target.execute(f"CREATE TABLE t {COLUMNS}")
    before = statements(target)
    with slow_link(target.server, 0.006) as port:
        writer = target.writer("t", url=target.url().replace(f":{target.server.port}/", f":{port}/"))
        copying = job(postgresql.reader("s"), writer, errorLimit={"record": 1})
        assert cli.run(copying).status == 0
        assert statements(target) - before <= most_statements
        target.execute("DELETE FROM t WHERE id <> 777")
        assert cli.run(copying).status == 0
    assert list(target.rows("SELECT * FROM t ORDER BY id")) == postgresql.rows("SELECT * FROM s ORDER BY id")


@pytest.mark.parametrize("chunk_rows", [1000, ROWS])
@pytest.mark.parametrize("text", [pa.string(), pa.large_string()], ids=str)
def test_a_caller_s_rows_arrive_in_few_statements(postgresql, chunk_rows, text):
    rows = pa.table({"id": range(ROWS), "note": pa.array([f"{number:192}" for number in range(ROWS)], text)})
    postgresql.execute(f"CREATE TABLE t {COLUMNS}")
    with slow_link(postgresql.server, 0.006) as port:
        url = postgresql.location.replace(f":{postgresql.server.port}/", f":{port}/")
        fastdatax.write(pa.Table.from_batches(rows.to_batches(chunk_rows)), url, "t")
    assert statements(postgresql) <= 5
    assert postgresql.rows("SELECT * FROM t ORDER BY id") == [tuple(row.values()) for row in rows.to_pylist()]


def far_job(cli, mysql, watch, rows=f"seq, {NOTE}", columns=COLUMNS, **writing):
    mysql.execute(f"CREATE TABLE s {COLUMNS}; INSERT INTO s SELECT {rows} FROM seq_1_to_{ROWS}")
    mysql.execute(f"CREATE TABLE t {columns}; INSERT INTO t VALUES (50000, 'old')")
    with slow_link(mysql.server, 0.006, watch) as port:
        writer = mysql.writer(
            "t", url=mysql.url(useSSL="false").replace(f":{mysql.server.port}/", f":{port}/"), **writing
        )
        return cli.run(job(mysql.reader("s"), writer, errorLimit={"record": 3})).succeeded()


def test_pipelined_statements_count_the_rows_that_they_ignore(cli, mysql):
    seen = []
    run = far_job(cli, mysql, lambda: lambda _, data: seen.append(data), writeMode="insert ignore")
    assert mysql.rows(COUNTS) == [(ROWS, ROWS - 1)]
    assert run.report["tallies"]["rows_ignored"] == 1
    assert b"fastdatax_pipeline" in b"".join(seen)


def test_a_refused_or_changed_row_among_pipelined_ones_is_rejected_alone(cli, mysql):
    too_long = "WHEN 20000 THEN REPEAT('x', 41) WHEN 30000 THEN RPAD('x', 41, ' ')"
    rows = f"seq, CASE seq {too_long} ELSE {NOTE} END"
    run = far_job(cli, mysql, lambda: lambda *_: None, rows, "(id int PRIMARY KEY, note varchar(40))")
    assert sorted(row["values"][0] for row in run.rejected) == [20000, 30000, 50000]
    assert mysql.rows(COUNTS) == [(ROWS - 2, ROWS - 3)]


@pytest.mark.parametrize("fatal", [b"SAVEPOINT s", b"fastdatax_pipeline"])
def test_a_proxy_that_hangs_up_on_pipelining_gets_one_statement_at_a_time(cli, mysql, fatal):
    ended = []

    def see(is_reply, data):
        if fatal in data or (b"fastdatax_pipeline" in data and ended):
            ended.append(data)
            raise OSError

    run = far_job(cli, mysql, lambda: see)
    assert (len(ended), len(run.rejected)) == (1, 1)
    assert mysql.rows(COUNTS) == [(ROWS, ROWS - 1)]


def test_a_replay_after_a_lock_timeout_is_not_pipelined(cli, mysql):
    sent = []
    with mysql.server.connect() as other:

        def see(_, data):
            if b"fastdatax_pipeline" in data:
                sent.append("pipeline")
                if len(sent) == 1:
                    other.run("BEGIN")
                    other.run(f"INSERT INTO {mysql.name}.t VALUES (1, 'held')")
            elif data.endswith(b"ROLLBACK") and sent:
                sent.append("rollback")
                other.run("ROLLBACK")
            elif data.endswith(b"COMMIT") and sent:
                sent.append("commit")

        far_job(cli, mysql, lambda: see, session=["SET innodb_lock_wait_timeout = 1"])
    assert sent[:3] == ["pipeline", "rollback", "commit"]
    assert mysql.rows("SELECT COUNT(*) FROM t") == [(ROWS,)]
