"""`fastdatax.read` and `fastdatax.write`, each in a new interpreter, on two channels."""

import sys

import pyarrow.feather
import pytest

from bench.measuring import Build, Series, holding, peer_command, repeat, side_by_side
from bench.orders import ROWS

each_source = pytest.mark.parametrize("source", ["mysql", "postgresql"], indirect=True)


def reading(url, rows, **arguments):
    call = f"fastdatax.read({url!r}, channels=2, **{arguments!r})"
    return Build.script(f"assert {call}.read_all().num_rows == {rows}")


@pytest.mark.parametrize(("source", "goal"), [("mysql", 0.6), ("postgresql", 0.8)], indirect=["source"])
def test_read(benchmark, record, source, goal):
    peer, snapshot = Series(), Series()

    def run_rivals():
        snapshot.process(*reading(source.url, ROWS, table="orders"))
        peer.process(*peer_command("connectorx", source.url, ROWS))

    ours = side_by_side(
        benchmark, reading(source.url, ROWS, table="orders", consistency="none"), run_rivals, 5
    )
    record(f"read, {source.name}, consistency none", ours, "ConnectorX", peer, goal=goal)
    record(f"read, {source.name}", snapshot, "ConnectorX", peer)


@each_source
def test_read_ten_rows(benchmark, record, source):
    peer, command = Series(), reading(source.url, 10, query="SELECT * FROM orders WHERE id <= 10")
    ours = side_by_side(benchmark, command, lambda: peer.process(sys.executable, "-c", "import pyarrow"), 15)
    record(f"read, 10 rows, {source.name}", ours, "import pyarrow", peer, goal=3)


@pytest.mark.parametrize("target", ["mysql", "postgresql"], indirect=True)
def test_write(benchmark, record, files, target, tmp_path):
    ours, load = Series(), Series()
    pyarrow.feather.write_feather(files.table, tmp_path / "orders.arrow", compression="uncompressed")
    script = (
        holding(tmp_path / "orders.arrow") + f"fastdatax.write(rows, '{target.url}', 'copied', channels=2)"
    )

    def one_round():
        target.new_target()
        load.call(target.load_floor)
        target.new_target()
        ours.process(*Build.script(script))

    repeat(benchmark, one_round)
    assert target.digest("copied") == target.digest("orders")
    target.new_target()
    record(f"write, {target.name}", ours, "the server's loader", load, goal=1.25)
