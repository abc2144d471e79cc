"""Files as source and as target, on two channels."""

import gzip
import shutil

import polars
import pyarrow.dataset
import pyarrow.orc
import pytest

from bench.files import HIVE, csv_reader, csv_writer, file_writer, hive_writer
from bench.measuring import Series, job_command, peak_pss, peer_command, rows_written, side_by_side
from bench.orders import ROWS, mydumper_login
from tests.jobs import connector, job

MOST_MEGABYTES = 300


def copy(folder, reader, writer, name="job", **setting):
    return job_command(folder, job(reader, writer, channel=2, **setting), name=name)


def same_rows(table, files):
    return table.sort_by("id").cast(files.table.schema).equals(files.table)


def text_table(folder, files, **options):
    schema = polars.DataFrame(files.table.slice(0, 0)).schema
    return polars.read_csv(folder / "out/*", has_header=False, schema=schema, **options).to_arrow()


@pytest.mark.parametrize("kind", ["CSV", "Hive text"])
def test_mysql_to_text(benchmark, record, mysql, files, kind, tmp_path):
    peer, snapshot = Series(), Series()
    mydumper = ["mydumper", *mydumper_login(mysql.database.server)]
    mydumper += ["-B", mysql.database.name, "-T", "orders", "-t", "2", "-r", str(ROWS // 8)]
    reader = mysql.reader("orders", splitPk="id")
    writer = csv_writer(tmp_path) if kind == "CSV" else hive_writer(tmp_path, "text")

    def run_rivals():
        snapshot.process(*copy(tmp_path, reader, writer, "snapshot"))
        for output in ("dump", "out"):
            shutil.rmtree(tmp_path / output, ignore_errors=True)
        peer.process(*mydumper, "-o", tmp_path / "dump")
        shutil.rmtree(tmp_path / "dump")
        (tmp_path / "out").mkdir()

    ours = side_by_side(benchmark, copy(tmp_path, reader, writer, consistency="lock"), run_rivals)
    assert same_rows(text_table(tmp_path, files, separator="," if kind == "CSV" else "\x01"), files)
    record(f"MySQL to {kind}, consistency lock", ours, "mydumper", peer, goal=0.5 if kind == "CSV" else 0.75)
    record(f"MySQL to {kind}", snapshot, "mydumper", peer)


def test_mysql_to_orc(benchmark, record, mysql, files, tmp_path):
    read, write = Series(), Series()

    def run_rivals():
        read.call(mysql.read_floor)
        write.call(lambda: pyarrow.orc.write_table(files.table, tmp_path / "peer.orc"))

    command = copy(tmp_path, mysql.reader("orders", splitPk="id"), hive_writer(tmp_path, "orc"))
    ours = side_by_side(benchmark, command, run_rivals)
    assert same_rows(pyarrow.dataset.dataset(tmp_path / "out", format="orc").to_table(), files)
    record("MySQL to ORC", ours, "pyarrow + the read floor", read.seconds + write.seconds, goal=1.15)


def test_csv_to_csv(benchmark, record, files, tmp_path):
    peer, typed, transformed = Series(), Series(), Series()
    chained = job(files.reader("CSV"), csv_writer(tmp_path), channel=2)
    chained["job"]["content"][0]["transformer"] = [
        connector("dx_substr", columnIndex=8, paras=["2", "16"]),
        connector("dx_replace", columnIndex=9, paras=["2", "4", "****"]),
        connector("dx_pad", columnIndex=10, paras=["l", "12", "_"]),
    ]

    def run_rivals():
        typed.process(*copy(tmp_path, files.reader("typed CSV"), csv_writer(tmp_path), "typed"))
        transformed.process(*job_command(tmp_path, chained, name="chained"))
        peer.process(*peer_command("files", "polars", files.csv, tmp_path / "peer.csv"))
        (tmp_path / "peer.csv").unlink()
        shutil.rmtree(tmp_path / "out")

    ours = side_by_side(benchmark, copy(tmp_path, files.reader("CSV"), csv_writer(tmp_path)), run_rivals, 5)
    assert same_rows(text_table(tmp_path, files), files)
    record("CSV to CSV", ours, "polars", peer, goal=1.1)
    record("CSV to CSV, typed columns", typed, "polars", peer, goal=1.1)
    record("CSV to CSV, three transformers", transformed, "none", ours, goal=1.3)


def test_csv_to_parquet(benchmark, record, files, tmp_path):
    peer, duckdb = Series(), peer_command("files", "duckdb", files.csv, tmp_path / "peer.parquet")
    command = copy(tmp_path, files.reader("typed CSV"), file_writer(tmp_path, "parquetwriter", column=HIVE))
    ours = side_by_side(benchmark, command, lambda: peer.process(*duckdb))
    assert same_rows(pyarrow.dataset.dataset(tmp_path / "out").to_table(), files)
    record("CSV to Parquet", ours, "DuckDB", peer, goal=1.1)


@pytest.mark.parametrize("kind", ["CSV", "typed CSV", "Parquet"])
@pytest.mark.parametrize("target", ["mysql", "postgresql"], indirect=True)
def test_load(benchmark, record, files, kind, target, tmp_path):
    load = Series()

    def run_loader():
        target.new_target()
        load.call(target.load_floor)
        target.new_target()

    ours = side_by_side(benchmark, copy(tmp_path, files.reader(kind), target.writer("copied")), run_loader)
    assert target.digest("copied") == target.digest("orders")
    target.new_target()
    record(f"{kind} to {target.name}", ours, "the server's loader", load, goal=1.25)


def test_many_small_files(benchmark, record, files, tmp_path):
    with files.csv.open("rb") as lines:
        content = b"".join(next(lines) for _ in range(11))
    commands, fewer = [], Series()
    for count in (10_000, 100_000):
        (folder := tmp_path / str(count)).mkdir()
        for number in range(count):
            (folder / f"{number}.csv").write_bytes(content)
        commands.append(copy(tmp_path, csv_reader(folder), csv_writer(tmp_path), str(count)))
    more = side_by_side(benchmark, commands[1], lambda: fewer.process(*commands[0]))
    assert rows_written(tmp_path) == 1_000_000
    record("100,000 small files", more, "10,000", fewer, goal=10)
    record("100,000 small files, memory", peak_pss(commands[1]), "the limit", MOST_MEGABYTES, "MB", 1)


@pytest.mark.parametrize("path", ["CSV to CSV", "gzip to ORC", "CSV to Parquet", "Parquet to JSON Lines"])
def test_memory(benchmark, record, files, path, tmp_path):
    """Ten times the rows are ten links to the file."""
    source = files.parquet if path.startswith("Parquet") else files.csv
    if path.startswith("gzip"):
        (source := tmp_path / "orders.gz").write_bytes(gzip.compress(files.csv.read_bytes(), 1))
    (folder := tmp_path / "in").mkdir()
    reader, writer = {
        "CSV to CSV": (csv_reader(folder), csv_writer(tmp_path)),
        "gzip to ORC": (csv_reader(folder, compress="gzip"), hive_writer(tmp_path, "orc", compress="zstd")),
        "CSV to Parquet": (csv_reader(folder), file_writer(tmp_path, "parquetwriter", column=HIVE)),
        "Parquet to JSON Lines": (
            connector("parquetreader", path=[str(folder)]),
            file_writer(tmp_path, "jsonfilewriter", compress="zstd"),
        ),
    }[path]

    def measure():
        for copies in range(1, 11):
            (folder / str(copies)).hardlink_to(source)
            if copies in (1, 10):
                megabytes = peak_pss(copy(tmp_path, reader, writer))
                assert rows_written(tmp_path) == copies * ROWS
                record(f"{path}, {copies * ROWS:,} rows", megabytes, "the limit", MOST_MEGABYTES, "MB", 1)

    benchmark.pedantic(measure)
    shutil.rmtree(tmp_path / "out")
