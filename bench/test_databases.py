"""Database to database, on two channels."""

import pytest

from bench.measuring import Series, job_command, peer_command, rows_written, side_by_side
from bench.orders import ROWS
from tests.jobs import job

DIRECTIONS = [(source, target) for source in ("mysql", "postgresql") for target in ("mysql", "postgresql")]


@pytest.mark.parametrize(("source", "target"), DIRECTIONS, indirect=True)
def test_copy(benchmark, record, source, target, tmp_path):
    case = f"{source.name} to {target.name}"
    read, load, peer, no_key, query = (Series() for _ in range(5))

    def command(name, reader):
        return job_command(tmp_path, job(reader, target.writer("copied"), channel=2), name=name)

    rivals = [
        lambda: load.call(target.load_floor),
        lambda: no_key.process(*command("no_key", source.reader("orders"))),
        lambda: query.process(*command("query", source.reader(querySql="SELECT * FROM orders"))),
    ]
    if case == "MySQL to PostgreSQL":
        rivals.append(lambda: peer.process(*peer_command("duckdb", source.url, target.url)))
    elif case == "PostgreSQL to PostgreSQL":
        rivals.append(lambda: peer.call(source.pipe))

    def run_rivals():
        target.new_target()
        read.call(source.read_floor)
        for rival in rivals:
            rival()
            target.new_target()

    ours = side_by_side(benchmark, command("split", source.reader("orders", splitPk="id")), run_rivals)
    assert target.digest("copied") == source.digest("orders")
    target.new_target()

    floor = read.seconds + load.seconds
    record(case, ours, "the floor", floor, goal=1.1)
    record(f"{case}, our CPU", ours.cpu_seconds, "the floor", floor, goal=0.4)
    record(f"{case}, no splitPk", no_key, "the split job", ours, goal=1.2)
    record(f"{case}, querySql", query, "the split job", ours, goal=1.2)
    if case == "MySQL to PostgreSQL":
        record(case, ours, "DuckDB", peer, goal=0.5)
    elif case == "PostgreSQL to PostgreSQL":
        record(case, ours, "two psql pipes", peer, goal=1.15)


@pytest.mark.parametrize("target", ["mysql", "postgresql"], indirect=True)
def test_ten_bad_rows_in_a_million(benchmark, record, target, tmp_path):
    clean, rows = Series(), ROWS // 3
    reader = target.reader("orders", where=f"id <= {rows}")
    command = job_command(
        tmp_path, job(reader, target.writer("copied"), channel=2, errorLimit={"record": 10})
    )
    taken = ", ".join(map(str, range(rows // 20, rows, rows // 10)))

    def run_clean():
        target.new_target()
        clean.process(*command)
        target.new_target()
        target.execute(f"INSERT INTO copied SELECT * FROM orders WHERE id IN ({taken})")

    ours = side_by_side(benchmark, command, run_clean, rounds=5)
    assert rows_written(tmp_path) == rows - 10
    record(f"Ten duplicates in a million, {target.name}", ours, "none", clean, goal=1.1)


def test_ten_foreign_key_errors_in_a_million(benchmark, record, postgresql, tmp_path):
    """PostgreSQL names no row for these, so they are the dearest to find."""
    clean, rows = Series(), ROWS // 3
    reader = postgresql.reader("orders", where=f"id <= {rows}")
    definition = job(reader, postgresql.writer("copied"), channel=2, errorLimit={"record": 10})
    command = job_command(tmp_path, definition)

    def new_target(parents):
        postgresql.new_target()
        postgresql.execute(
            f"""DROP TABLE IF EXISTS parents;
            CREATE TABLE parents AS SELECT id FROM orders WHERE id <= {rows} AND {parents};
            ALTER TABLE parents ADD PRIMARY KEY (id);
            ALTER TABLE copied ADD FOREIGN KEY (id) REFERENCES parents"""
        )

    def run_clean():
        new_target("TRUE")
        clean.process(*command)
        new_target(f"id % {rows // 10} <> 777")

    ours = side_by_side(benchmark, command, run_clean)
    assert rows_written(tmp_path) == rows - 10
    record("Ten foreign key errors in a million, PostgreSQL", ours, "none", clean, goal=1.1)
