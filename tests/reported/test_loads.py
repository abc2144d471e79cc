"""Loads that are known to exhaust, stall or deadlock other copy tools."""

import time

from tests.faults.scene import MysqlScene, wait_until
from tests.faults.series import numbers
from tests.jobs import job

MEGABYTE = 1 << 20


def peak_memory(run):
    return sum(group["peak_rss"] for group in run.report["task_groups"])


def test_memory_is_bounded_in_bytes_when_values_are_large(mysql, postgresql, cli):
    count = 400
    postgresql.execute("CREATE TABLE target (id int, s text)")
    reader = mysql.reader(querySql=f"SELECT n, REPEAT('x', {MEGABYTE}) FROM {numbers(count)}")
    run = cli.run(job(reader, postgresql.writer("target"), 4)).succeeded()
    assert postgresql.rows("SELECT count(DISTINCT id), sum(octet_length(s)) FROM target") == [
        (count, count * MEGABYTE)
    ]
    assert peak_memory(run) < 300 * MEGABYTE


def test_a_blocked_target_does_not_cost_the_source_its_connection(mysql, cli):
    scene = MysqlScene(mysql)
    scene.fill(5000, padding=10_000)
    reader = mysql.reader("source", session=["SET net_write_timeout = 1"])
    with scene.locked_target():
        process = cli.start(job(reader, mysql.writer("target")))
        wait_until(lambda: scene.sessions(scene.is_blocked))
        time.sleep(2.5)
        assert scene.sessions(scene.is_reading)
    scene.assert_whole(cli.finish(process))


def test_parallel_replaces_survive_their_deadlocks(mysql, cli):
    count = 30_000
    mysql.execute(
        "CREATE TABLE source (id INT PRIMARY KEY, u INT UNIQUE); CREATE TABLE target LIKE source; "
        f"INSERT INTO source SELECT n, n * 7919 % 200003 FROM {numbers(count)}; "
        "INSERT INTO target SELECT * FROM source"
    )
    reader, writer = mysql.reader("source", splitPk="id"), mysql.writer("target", writeMode="replace")
    run = cli.run(job(reader, writer, 8, consistency="none")).succeeded()
    assert (run.report["channels"], run.report["records_written"]) == (8, count)
    assert mysql.rows("SELECT COUNT(*) FROM source NATURAL JOIN target") == [(count,)]


def test_a_job_of_only_bad_rows_saves_them_all_and_shows_few(database, cli):
    count = 3000
    database.execute("CREATE TABLE target (id INT PRIMARY KEY, v INT); INSERT INTO target VALUES (1, 0)")
    reader = database.reader(querySql=f"SELECT 1, n FROM {numbers(count)}")
    run = cli.run(job(reader, database.writer("target"))).failed("3,000 rows were rejected")
    assert [row["values"][1] for row in run.rejected] == list(range(count))
    assert len(run.stderr.splitlines()) < 30
