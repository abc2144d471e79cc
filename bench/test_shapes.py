"""Tables of other shapes, through `run`, `copy`, `read` and `write`. `--scale` multiplies their rows."""

import shutil

import pyarrow.dataset
import pytest

from bench.measuring import (
    Build,
    Series,
    holding,
    job_command,
    last_report,
    peer_command,
    repeat,
    save_as_arrow,
)
from bench.shapes import SHAPES
from tests.jobs import job

MOST_CPU = 3  # for each byte, against the orders table
MOST_PEER_SECONDS = 45


@pytest.fixture(scope="module", params=SHAPES, ids=lambda shape: shape.name.replace(" ", "_"))
def shaped(request, mysql, postgresql):
    """The shape's name and its number of rows."""
    return request.param.name, request.param.create(mysql, postgresql, request.config.getoption("scale"))


@pytest.fixture(scope="module")
def usual_costs():
    return {}


def duckdb_command(source, target):
    """A run that is cut short counts with the time that it had, which favours the peer."""
    return [
        "sh",
        "-c",
        f'timeout {MOST_PEER_SECONDS} "$@" || [ $? = 124 ]',
        "-",
        *peer_command("duckdb", source, target, "shaped"),
    ]


def empty_like(target, table):
    target.execute("DROP TABLE IF EXISTS copied")
    like = f"LIKE {table}" if target.name == "MySQL" else f"(LIKE {table} INCLUDING ALL)"
    target.execute(f"CREATE TABLE copied {like}")
    target.settle()


def cost(series, folder):
    """CPU seconds for each GB of Arrow."""
    return series.cpu_seconds * 1e9 / last_report(folder)["bytes"]


@pytest.mark.parametrize(
    ("source", "target"), [("mysql", "postgresql"), ("postgresql", "mysql")], indirect=True
)
def test_run(benchmark, record, shaped, usual_costs, source, target, tmp_path):
    ours, peer, path = Series(), Series(), f"{source.name} to {target.name}"
    # PostgreSQL hangs up on DuckDB when it sends a thousand of these rows.
    has_peer = (shaped, target.name) != (("1 MB values", 1000), "PostgreSQL")

    def run(series, table):
        empty_like(target, table)
        series.process(*job_command(tmp_path, job(source.reader(table), target.writer("copied"), channel=2)))

    def one_round():
        if has_peer:
            empty_like(target, "shaped")
            peer.process(*duckdb_command(source.url, target.url))
        run(ours, "shaped")

    if path not in usual_costs:
        run(orders := Series(), "orders")
        usual_costs[path] = cost(orders, tmp_path)
    repeat(benchmark, one_round)
    Series().process(*Build.command("verify", "--job", tmp_path / "job.json"))
    case = f"{shaped[0]}: run, {path}"
    if has_peer:
        record(case, ours, "DuckDB", peer, goal=1)
    record(f"{case}, CPU", cost(ours, tmp_path), "orders", usual_costs[path], "s/GB", MOST_CPU)


@pytest.mark.parametrize("source", ["mysql", "postgresql"], indirect=True)
def test_export_and_read(benchmark, record, shaped, source, tmp_path):
    (name, rows), out = shaped, tmp_path / "out"
    copy, duckdb, read, connectorx = (Series() for _ in range(4))
    reading = (
        f"assert fastdatax.read('{source.url}', table='shaped', channels=2).read_all().num_rows == {rows}"
    )

    def one_round():
        shutil.rmtree(out, ignore_errors=True)
        duckdb.process(*duckdb_command(source.url, tmp_path / "peer.parquet"))
        copy.process(*Build.command("copy", source.url, out, "--table", "shaped", "--channels", "2"))
        # ConnectorX reads a decimal of over 28 digits wrongly or not at all.
        if name != "wide decimals":
            connectorx.process(*peer_command("connectorx", source.url, rows, "--whole", "shaped"))
        read.process(*Build.script(reading))

    repeat(benchmark, one_round)
    assert pyarrow.dataset.dataset(out / "shaped").count_rows() == rows
    record(f"{name}: copy, {source.name} to Parquet", copy, "DuckDB", duckdb, goal=1)
    if connectorx.wall:
        record(f"{name}: read, {source.name}", read, "ConnectorX", connectorx, goal=1)


@pytest.mark.parametrize("target", ["mysql", "postgresql"], indirect=True)
def test_write(benchmark, record, shaped, postgresql, target, tmp_path):
    (name, rows), ours, peer, file = shaped, Series(), Series(), tmp_path / "shaped.arrow"
    save_as_arrow(postgresql.url, "shaped", file)
    writing = holding(file) + f"fastdatax.write(rows, '{target.url}', 'copied', channels=2)"

    def one_round():
        if name != "wide decimals":  # DuckDB takes no Arrow decimal of over 38 digits
            empty_like(target, "shaped")
            peer.process(*duckdb_command(file, target.url))
        empty_like(target, "shaped")
        ours.process(*Build.script(writing))

    repeat(benchmark, one_round)
    assert list(target.database.rows("SELECT COUNT(*) FROM copied")) == [(rows,)]
    file.unlink()
    if peer.wall:
        record(f"{name}: write, {target.name}", ours, "DuckDB", peer, goal=1)
