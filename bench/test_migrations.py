"""`copy`, `--resume` and `verify`, on two channels."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from bench import mixed_tables
from bench.measuring import Build, Series, job_command, repeat
from bench.orders import mydumper_login
from bench.test_databases import DIRECTIONS
from tests.jobs import job


def command(name, source, target, *flags):
    return Build.command(name, source.location, target.location, "--channels", "2", *flags)


@pytest.fixture
def fresh(target):
    """Drops the database that it last made, and makes another."""
    with ExitStack() as stack:

        def fresh():
            stack.close()
            database = stack.enter_context(target.database.server.database())
            target.settle()
            return database

        yield fresh


@pytest.fixture(scope="module")
def mixed(mysql, postgresql):
    """The database of mixed tables on each server, and its row counts."""
    with mysql.database.server.database() as first, postgresql.database.server.database() as second:
        counts = mixed_tables.fill(first)
        subprocess.run(command("copy", first, second), check=True, capture_output=True)
        second.execute("VACUUM ANALYZE")
        yield {mysql: first, postgresql: second}, counts


@pytest.mark.parametrize(("source", "target"), DIRECTIONS, indirect=True)
def test_copy_orders(benchmark, record, source, target, fresh, tmp_path):
    plain, resumable, copy, verify, reads = (Series() for _ in range(5))
    run = job_command(tmp_path, job(source.reader("orders"), target.writer("copied"), channel=2))

    def one_round():
        for series, flags in ((plain, []), (resumable, ["--resume"])):
            target.new_target()
            series.process(*run, *flags)
        target.new_target()
        sides = source.database, fresh()
        copy.process(*command("copy", *sides, "--table", "orders"))
        # The first read of new rows also marks their pages.
        sides[1].rows("SELECT COUNT(note) FROM orders")
        verify.process(*command("verify", *sides, "--table", "orders"))
        reads.call(lambda: (source.read_floor(), target.read_floor()))
        fresh()

    repeat(benchmark, one_round)
    case = f"{source.name} to {target.name}"
    record(f"copy, {case}", copy, "the job", plain, goal=1.05)
    record(f"--resume, {case}", resumable, "the job", plain, goal=1.03)
    record(f"verify, {case}", verify, "reading both sides", reads, goal=1.5)


def pgloader(source, target, folder, threads):
    """`on error stop` streams the rows, and the settings are those of the manual's MySQL example."""
    (script := folder / "pgloader.load").write_text(
        f"""LOAD DATABASE FROM {source.location} INTO {target.location}
        WITH on error stop, workers = {threads * 2}, concurrency = 1, max parallel create index = {threads},
            prefetch rows = 10000
        SET PostgreSQL PARAMETERS maintenance_work_mem TO '128MB', work_mem TO '12MB'
        ALTER SCHEMA '{source.name}' RENAME TO 'public';"""
    )
    return [["pgloader", "--root-dir", folder, script]]


def mydumper(source, target, folder, threads):
    login = [*mydumper_login(source.server), "-t", str(threads)]
    return [
        [
            "mydumper",
            *login,
            "--trx-consistency-only",
            "-B",
            source.name,
            "-r",
            "100000",
            "-o",
            folder / "dump",
        ],
        ["myloader", *login, "-B", target.name, "-d", folder / "dump"],
    ]


def pg_dump(source, target, folder, threads):
    return [
        ["pg_dump", "-Fd", f"-j{threads}", "-Z0", "--no-sync", "-f", folder / "dump", "-d", source.location],
        ["pg_restore", f"-j{threads}", "-d", target.location, folder / "dump"],
    ]


def race(benchmark, peer, source, counts, fresh, folder):
    """Our runs, and the peer's with the number of threads that suits it best."""
    ours, theirs = Series(), {threads: Series() for threads in (2, 4)}

    def one_round():
        for threads, series in theirs.items():
            shutil.rmtree(folder / "dump", ignore_errors=True)
            series.processes(peer(source, copied := fresh(), folder, threads))
            assert mixed_tables.row_counts(copied, counts) == counts
            foreign_keys = mixed_tables.foreign_keys(copied)
            assert foreign_keys == mixed_tables.foreign_keys(source)
        ours.process(*command("copy", source, copied := fresh()))
        assert mixed_tables.foreign_keys(copied) == foreign_keys
        Series().process(*command("verify", source, copied))

    repeat(benchmark, one_round)
    return ours, min(theirs.values(), key=lambda series: series.seconds)


@pytest.mark.parametrize(
    ("source", "target", "peer", "goal"),
    [
        ("mysql", "postgresql", pgloader, 0.5),
        ("mysql", "mysql", mydumper, 0.6),
        ("postgresql", "postgresql", pg_dump, 1.0),
    ],
    indirect=["source", "target"],
)
def test_mixed_tables(benchmark, record, mixed, source, target, peer, goal, fresh, tmp_path):
    databases, counts = mixed
    ours, theirs = race(benchmark, peer, databases[source], counts, fresh, tmp_path)
    case = f"200 tables, {source.name} to {target.name}"
    record(case, ours, peer.__name__, theirs, goal=goal)


@pytest.mark.parametrize("target", ["mysql", "postgresql"], indirect=True)
def test_tiny_tables(request, benchmark, record, mysql, target, fresh, tmp_path, monkeypatch):
    """`run` has the job that `copy` prints."""
    peer = mydumper if target is mysql else pgloader
    counts = {f"tiny_{number}": 10 for number in range(round(1000 * request.config.getoption("scale")))}
    ours = {"API": Series()}
    with mysql.database.server.database() as source:
        for name in counts:
            columns = "id INT PRIMARY KEY, name CHAR(32)"
            source.execute(f"CREATE TABLE {name} ({columns}) SELECT seq id, MD5(seq) name FROM seq_1_to_10")
        ours["copy"], theirs = race(benchmark, peer, source, counts, fresh, tmp_path)

        if len(counts) <= 5000:  # or the job file would pass its size limit
            printed = subprocess.check_output(command("copy", source, copied := fresh(), "--print-job"))
            monkeypatch.setenv("FASTDATAX_SOURCE_PASSWORD", source.server.password)
            monkeypatch.setenv("FASTDATAX_TARGET_PASSWORD", copied.server.password)
            ours.setdefault("run", Series()).process(*job_command(tmp_path, json.loads(printed)))
            assert mixed_tables.row_counts(copied, counts) == counts

        sides = source.location, (copied := fresh()).location
        ours["API"].process(*Build.script(f"fastdatax.copy(*{sides}, channels=2)"))
        assert mixed_tables.row_counts(copied, counts) == counts
    for interface, series in ours.items():
        case = f"{len(counts):,} tiny tables: {interface}, MySQL to {target.name}"
        record(case, series, peer.__name__, theirs, goal=1)
