"""Each file format and compression, and each transformer, on a third of the orders table."""

import shutil
from collections import defaultdict
from functools import partial

import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet
import pytest

from bench.files import COLUMNS, TYPED, csv_reader, csv_writer, file_writer
from bench.measuring import (
    Build,
    Series,
    holding,
    job_command,
    parquet_writer,
    peer_command,
    repeat,
    rows_written,
)
from bench.orders import ROWS
from tests.jobs import connector, job
from tests.transform.chains import dx, transforming

# The peer's file, the peer and its options, and our flags.
FORMATS = {
    "CSV": ("t.csv", "duckdb", "", "csv", "none"),
    "CSV, gzip": ("t.csv.gz", "duckdb", "", "csv", "gzip"),
    "CSV, zstd": ("t.csv.zst", "duckdb", "", "csv", "zstd"),
    "JSON Lines": ("t.jsonl", "duckdb", "(FORMAT json)", "json", "none"),
    "JSON Lines, gzip": ("t.jsonl.gz", "duckdb", "(FORMAT json)", "json", "gzip"),
    **{
        f"Parquet, {codec}": ("t.parquet", "duckdb", f"(COMPRESSION {codec})", "parquet", codec)
        for codec in ("snappy", "zstd", "gzip", "lz4")
    },
    **{f"ORC, {codec}": ("t.orc", "pyarrow", codec, "orc", codec) for codec in ("snappy", "zlib", "zstd")},
}


def _replacing(expression):
    return f"SELECT * REPLACE ({expression} AS email) FROM {{}}"


# Ours, and the same in DuckDB's SQL.
TRANSFORMERS = [
    (dx("substr", 9, 2, 8), _replacing("substr(email, 3, 8)")),
    (dx("replace", 9, 2, 4, "****"), _replacing("left(email, 2) || '****' || substr(email, 7)")),
    (dx("pad", 9, "l", 30, "_"), _replacing("lpad(email, 30, '_')")),
    (dx("digest", 9, "md5", "toLowerCase"), _replacing("md5(email)")),
    (dx("filter", 9, "like", ".*xyz.*"), "FROM {} WHERE NOT regexp_full_match(email, '.*xyz.*')"),
    (dx("map", 4, "*", "1.5"), "SELECT * REPLACE (amount * 1.5 AS amount) FROM {}"),
    (
        connector("dx_null_to_default", column=[{"type": "long"}] * 4),
        "SELECT * REPLACE (coalesce(quantity, 0) AS quantity) FROM {}",
    ),
    (
        connector("dx_sql", column=[{"name": "email", "expression": "UPPER(email)"}]),
        _replacing("upper(email)"),
    ),
]


@pytest.fixture(scope="module")
def third(request, files, ready_files):
    """A Parquet file with its twin in Arrow, and its number of rows."""
    path, copies = ready_files / "third.parquet", round(request.config.getoption("scale"))
    rows = pyarrow.concat_tables([files.table.slice(0, ROWS // 3)] * copies)
    pyarrow.parquet.write_table(rows, path, row_group_size=122_880)  # as DuckDB writes them
    pyarrow.feather.write_feather(rows, path.with_suffix(".arrow"), compression="uncompressed")
    return path, rows.num_rows


def _job_reader(path, kind, codec):
    if kind == "csv":
        return csv_reader(path, column=TYPED, compress=codec)
    if kind == "json":
        columns = [{"index": f"$.{name}", "type": declared} for name, _, declared, _ in COLUMNS]
        return connector("jsonfilereader", path=[str(path)], column=columns, compress=codec)
    return connector("txtfilereader", path=[str(path)], column=["*"], fileFormat=kind)


@pytest.mark.parametrize("name", FORMATS, ids=lambda name: name.replace(", ", "_").replace(" ", "_"))
def test_format(benchmark, record, third, name, tmp_path):
    """We read the peer's file, so `copy` and `read` have to infer its types as the peer does."""
    (source, rows), (file, peer, options, kind, codec) = third, FORMATS[name]
    # From its usual sample of the JSON, DuckDB infers a type that a later row does not fit.
    query = "FROM read_json({}, sample_size = -1)" if "JSON" in name else ""
    file, out, arrow = tmp_path / file, tmp_path / "out", source.with_suffix(".arrow")
    flags = {"channels": 2, "format": kind, "compression": codec}
    peers = {
        "from Arrow": peer_command("files", peer, arrow, tmp_path / f"other.{file.name}", options),
        "from Parquet": peer_command("files", peer, source, file, options),
        "to Parquet": peer_command("files", peer, file, tmp_path / "peer.parquet", "", query),
        "to Arrow": peer_command("files", peer, file, "-", "", query),
    }
    copy = partial(Build.command, "copy", "--channels", "2")
    parquet = connector("parquetreader", path=[str(source)])
    writing = job(parquet, file_writer(tmp_path, fileFormat=kind, compress=codec), channel=2)
    reading = job(_job_reader(file, kind, codec), parquet_writer(tmp_path), channel=2)
    ours = {
        ("copy", "from Parquet"): copy(source, out, "--format", kind, "--compression", codec),
        ("run", "from Parquet"): job_command(tmp_path, writing, name="writing"),
        ("write", "from Arrow"): Build.script(
            holding(arrow)
            + f"assert fastdatax.write(rows, '{out}', 't', **{flags}).records_written == {rows}"
        ),
        ("copy", "to Parquet"): copy(file, out),
        ("run", "to Parquet"): job_command(tmp_path, reading, name="reading"),
        ("read", "to Arrow"): Build.script(
            f"assert fastdatax.read('{file}', channels=2).read_all().num_rows == {rows}"
        ),
    }
    runs = defaultdict(Series)

    def one_round():
        for path in (file, tmp_path / "peer.parquet", tmp_path / f"other.{file.name}"):
            path.unlink(missing_ok=True)
        for way, command in peers.items():
            runs[way].process(*command)
        for case, command in ours.items():
            shutil.rmtree(out, ignore_errors=True)
            runs[case].process(*command)
            if case == ("copy", "from Parquet"):
                Series().process(*Build.command("verify", source, out))
            elif case[1] == "to Parquet":
                assert pyarrow.dataset.dataset(out).count_rows() == rows
            elif case[0] == "run":
                assert rows_written(tmp_path) == rows

    repeat(benchmark, one_round)
    shutil.rmtree(tmp_path)
    for interface, way in ours:
        rival = "DuckDB" if peer == "duckdb" else peer
        record(f"{name}: {interface} {way}", runs[interface, way], rival, runs[way], goal=1)


@pytest.mark.parametrize(("step", "query"), TRANSFORMERS, ids=[step["name"] for step, _ in TRANSFORMERS])
def test_transformer(benchmark, record, third, step, query, tmp_path):
    """`copy` has no transformers."""
    (source, rows), peer, ours = third, Series(), defaultdict(Series)
    definition = job(connector("parquetreader", path=[str(source)]), csv_writer(tmp_path), channel=2)
    commands = {
        "run": job_command(tmp_path, transforming(definition, step)),
        "API": Build.script(f"assert fastdatax.run('{tmp_path}/job.json').records_written == {rows}"),
    }

    def one_round():
        peer.process(*peer_command("files", "duckdb", source, tmp_path / "peer.csv", "", query))
        (tmp_path / "peer.csv").unlink()
        for interface, command in commands.items():
            ours[interface].process(*command)
            shutil.rmtree(tmp_path / "out")

    repeat(benchmark, one_round)
    assert rows_written(tmp_path) == rows
    shutil.rmtree(tmp_path)
    for interface, series in ours.items():
        record(f"{step['name']}: {interface}, Parquet to CSV", series, "DuckDB", peer, goal=1)
