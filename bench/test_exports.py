"""Database to Arrow and to Parquet, on two channels."""

import pyarrow.dataset
import pytest

from bench.measuring import Series, job_command, parquet_writer, peer_command, rows_written, side_by_side
from bench.orders import ROWS
from tests.jobs import discard, job


def export(source, writer, folder, **setting):
    return job_command(folder, job(source.reader("orders", splitPk="id"), writer, channel=2, **setting))


def test_mysql_to_arrow_without_a_snapshot(benchmark, record, mysql, tmp_path):
    peer, connectorx = Series(), peer_command("connectorx", mysql.url, ROWS)
    command = export(mysql, discard(), tmp_path, consistency="none")
    ours = side_by_side(benchmark, command, lambda: peer.process(*connectorx))
    assert rows_written(tmp_path) == ROWS
    record("MySQL to Arrow, consistency none", ours, "ConnectorX", peer, goal=0.5)


def test_mysql_to_arrow_on_one_snapshot(benchmark, record, mysql, tmp_path):
    read, command = Series(), export(mysql, discard(), tmp_path)
    ours = side_by_side(benchmark, command, lambda: read.call(lambda: mysql.read_floor(["TRUE"])))
    assert rows_written(tmp_path) == ROWS
    record("MySQL to Arrow", ours, "a one-connection read", read, goal=1.2)


def test_mysql_to_parquet(benchmark, record, mysql, tmp_path):
    peer, connectorx = Series(), peer_command("connectorx", mysql.url, ROWS, tmp_path / "peer.parquet")
    command = export(mysql, parquet_writer(tmp_path), tmp_path)
    ours = side_by_side(benchmark, command, lambda: peer.process(*connectorx))
    assert pyarrow.dataset.dataset(tmp_path / "out").count_rows() == ROWS
    record("MySQL to Parquet", ours, "ConnectorX + pyarrow", peer, goal=0.5)


@pytest.mark.parametrize("kind", ["Arrow", "Parquet"])
def test_postgresql(benchmark, record, postgresql, kind, tmp_path):
    peer, floor = Series(), Series()
    if kind == "Arrow":
        writer, rival, theirs = discard(), "ConnectorX", peer_command("connectorx", postgresql.url, ROWS)
    else:
        writer, rival = parquet_writer(tmp_path), "DuckDB"
        theirs = peer_command("duckdb", postgresql.url, tmp_path / "peer.parquet")

    def run_rivals():
        floor.call(postgresql.read_floor)
        peer.process(*theirs)

    ours = side_by_side(benchmark, export(postgresql, writer, tmp_path), run_rivals)
    assert rows_written(tmp_path) == ROWS
    assert kind == "Arrow" or pyarrow.dataset.dataset(tmp_path / "out").count_rows() == ROWS
    goal = max(0.5, round(1.1 * floor.seconds / peer.seconds, 2))
    record(f"PostgreSQL to {kind}", ours, rival, peer, goal=goal)
    record(f"PostgreSQL to {kind}, against the floor", ours, "a bare read", floor)
