"""Whole jobs on two channels. Each round runs the peer or the floor, then fastdatax."""

import sys
from pathlib import Path

import pyarrow.dataset
import pytest

from bench import floor
from bench.measuring import Series, job_command, peak_pss, rows_written
from tests.jobs import connector, discard, job

ROUNDS = 3


def side_by_side(benchmark, command, before_each, rounds=ROUNDS):
    ours = Series()
    benchmark.pedantic(lambda: ours.process(*command), setup=before_each, rounds=rounds)
    return ours


def connectorx(orders, *output):
    server = orders.server
    url = f"mysql://{server.user}:{server.password}@{server.host}:{server.port}/{orders.name}"
    return [
        sys.executable,
        Path(__file__).with_name("connectorx_peer.py"),
        url,
        str(orders.row_count),
        *output,
    ]


def parquet_writer(folder):
    return connector("parquetwriter", path=str(folder / "out"), fileName="orders", writeMode="truncate")


def new_target(orders):
    orders.execute("DROP TABLE IF EXISTS copied; CREATE TABLE copied LIKE orders")


def checksum(orders, table):
    return orders.rows(f"CHECKSUM TABLE {table}")[0][1]


def test_mysql_to_mysql(benchmark, record, orders, tmp_path):
    halves = floor.shares(orders.row_count, 2)
    files = [tmp_path / f"half{number}.tsv" for number in range(2)]
    for half, path in zip(halves, files, strict=True):
        orders.execute(f"SELECT * FROM orders WHERE {half} INTO OUTFILE '{path}'")
    read, load = Series(), Series()

    def run_floor():
        new_target(orders)
        read.call(lambda: floor.discard_rows(orders, halves))
        load.call(lambda: floor.load_files(orders, "copied", files))
        new_target(orders)

    definition = job(orders.reader("orders", splitPk="id"), orders.writer("copied"), channel=2)
    ours = side_by_side(benchmark, job_command(tmp_path, definition), run_floor)
    assert checksum(orders, "copied") == checksum(orders, "orders")
    orders.execute("DROP TABLE copied")
    record("MySQL to MySQL", ours.seconds, "the floor", read.seconds + load.seconds, goal=1.25)
    record("MySQL to MySQL, our CPU", ours.cpu_seconds, "the floor", read.seconds + load.seconds, goal=0.4)


def test_mysql_to_arrow_without_a_snapshot(benchmark, record, orders, tmp_path):
    peer = Series()
    definition = job(orders.reader("orders", splitPk="id"), discard(), channel=2, consistency="none")
    ours = side_by_side(
        benchmark, job_command(tmp_path, definition), lambda: peer.process(*connectorx(orders))
    )
    assert rows_written(tmp_path) == orders.row_count
    record("MySQL to Arrow, consistency none", ours.seconds, "ConnectorX", peer.seconds, goal=0.55)


def test_mysql_to_arrow_on_one_snapshot(benchmark, record, orders, tmp_path):
    read = Series()
    command = job_command(tmp_path, job(orders.reader("orders", splitPk="id"), discard(), channel=2))
    ours = side_by_side(benchmark, command, lambda: read.call(lambda: floor.discard_rows(orders, ["TRUE"])))
    assert rows_written(tmp_path) == orders.row_count
    record("MySQL to Arrow", ours.seconds, "a one-connection read", read.seconds, goal=1.2)


def test_mysql_to_parquet(benchmark, record, orders, tmp_path):
    peer, peer_command = Series(), connectorx(orders, tmp_path / "peer.parquet")
    definition = job(orders.reader("orders", splitPk="id"), parquet_writer(tmp_path), channel=2)
    ours = side_by_side(benchmark, job_command(tmp_path, definition), lambda: peer.process(*peer_command))
    assert pyarrow.dataset.dataset(tmp_path / "out").count_rows() == orders.row_count
    record("MySQL to Parquet", ours.seconds, "ConnectorX + pyarrow", peer.seconds, goal=0.55)


def test_profiling(benchmark, record, orders, tmp_path):
    plain = Series()
    command = job_command(tmp_path, job(orders.reader("orders"), parquet_writer(tmp_path), channel=2))
    ours = side_by_side(benchmark, [*command, "--profile"], lambda: plain.process(*command), rounds=9)
    assert rows_written(tmp_path) == orders.row_count
    record("MySQL to Parquet, --profile", ours.seconds, "the plain run", plain.seconds, goal=1.03)


@pytest.mark.parametrize("target", ["MySQL", "Parquet"])
def test_ten_rows(benchmark, record, orders, tmp_path, target):
    peer = Series()

    def import_pyarrow():
        new_target(orders)
        peer.process(sys.executable, "-c", "import pyarrow")

    writer = orders.writer("copied") if target == "MySQL" else parquet_writer(tmp_path)
    command = job_command(tmp_path, job(orders.reader("orders", where="id <= 10"), writer, channel=2))
    ours = side_by_side(benchmark, command, import_pyarrow, rounds=15)
    assert rows_written(tmp_path) == 10
    record(f"10 rows, MySQL to {target}", ours.seconds, "import pyarrow", peer.seconds, goal=3)


@pytest.mark.parametrize("target", ["MySQL", "Parquet"])
def test_memory(benchmark, record, orders, tmp_path, target):
    orders.execute("CREATE OR REPLACE TABLE unkeyed ENGINE=InnoDB AS SELECT * FROM orders LIMIT 0")
    writer = orders.writer("unkeyed") if target == "MySQL" else parquet_writer(tmp_path)

    def copy(times):
        reader = orders.reader(querySql=" UNION ALL ".join(["SELECT * FROM orders"] * times))
        megabytes = peak_pss(job_command(tmp_path, job(reader, writer, channel=2)))
        assert rows_written(tmp_path) == times * orders.row_count
        return megabytes

    usual, tenfold = copy(1), benchmark.pedantic(copy, args=(10,))
    orders.execute("DROP TABLE unkeyed")
    record(f"Memory, MySQL to {target}", usual, "the limit", 300, unit="MB", goal=1)
    record(f"Memory, to {target}, 10 x the rows", tenfold, "the usual size", usual, unit="MB", goal=1)
