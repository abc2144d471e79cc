"""What `copy` writes into a file it reads back, or else it rejects the row as it writes."""

from decimal import Decimal

import pyarrow as pa
import pytest

import fastdatax
from tests.jobs import connector, constant_rows, job

DAY = 86_400_000_000
FORMATS = ["csv", "tsv", "json", "parquet", "orc"]
ODD = {
    "sep=;": pa.array([-735_160, -719_528, 3_000_000], pa.date32()),  # 44 BC, 1 BC, and the year 10183
    " x\ny ": pa.array([float("nan"), float("-inf"), 5e-324]),
    "2024": pa.array([float("nan"), 0.1, 3.4e38], pa.float32()),
    "😀" * 20: ["a\0b\0c\0d\0" * 50, "\ufeff", "\\N"],
    "${x}.'\"\\": pa.array([Decimal("1e-70"), None, 0], pa.decimal256(76, 70)),
}


def read(path, table=None):
    return fastdatax.read(path, table, channels=1).read_all()


def plain(table):
    columns = (column.cast(pa.int32()) if column.type == pa.date32() else column for column in table.columns)
    return table.column_names, [repr(column.to_pylist()) for column in columns]


@pytest.mark.parametrize("name", FORMATS)
def test_odd_values_and_names_come_back(tmp_path, name):
    rows = pa.table(ODD)
    fastdatax.write(rows, tmp_path, "_fastdatax odd", format=name, channels=1)
    assert plain(read(tmp_path, "_fastdatax odd")) == plain(rows)


@pytest.mark.parametrize(("name", "kept"), [("csv", [0, 1, 3]), ("orc", [3]), ("parquet", [0, 1, 2, 3])])
def test_a_time_comes_back_or_its_row_is_rejected(tmp_path, name, kept):
    times = pa.array([-735_160 * DAY, 3_000_000 * DAY + 1, 0, 0], pa.timestamp("us"))
    rows = pa.table({"at": times, "span": pa.array([0, 0, 2**62, -1], pa.duration("us"))})
    result = fastdatax.write(rows, tmp_path, "t", format=name, channels=1, error_limit=4)
    assert result.records_written == len(kept)
    assert read(tmp_path).equals(rows.take(kept))


def test_one_column_with_delimiters_in_it_comes_back_from_one_file(tmp_path):
    rows = pa.table({"tags": ["a;b", "c;d", "e;f"]})
    fastdatax.write(rows, tmp_path / "t.csv", "t")
    assert read(tmp_path / "t.csv").equals(rows)


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl.zst", "folder"])
def test_a_long_value_comes_back(tmp_path, name):
    rows = pa.table({"id": [1, 2, 3], "v": ["a", "a,line\n" * 6_000_000, "b"]})
    fastdatax.write(rows, tmp_path / name, "t", channels=1, **{"format": "csv"} if name == "folder" else {})
    assert fastdatax.read(tmp_path / name, channels=2).read_all().sort_by("id").equals(rows)


@pytest.mark.releases  # for its time
def test_a_row_too_long_to_read_back_is_rejected(tmp_path):
    rows = pa.table({"v": ["\x01" * 90_000_000, "b"]})
    assert fastdatax.write(rows, tmp_path, "t", format="json", error_limit=1).records_written == 1
    assert read(tmp_path).to_pydict() == {"v": ["b"]}


@pytest.mark.parametrize("name", ["csv", "orc"])
@pytest.mark.parametrize("declared", ["string", "double"])
def test_a_job_counts_what_it_rounds_to_a_file_s_declared_type(cli, tmp_path, name, declared):
    (tmp_path / "in.csv").write_text("1.2345\n1.5\n2.001\n")
    reader = connector(
        "txtfilereader", path=str(tmp_path / "in.csv"), column=[{"index": 0, "type": declared}]
    )
    column = [{"name": "price", "type": "decimal(9,2)"}]
    writer = connector(
        "txtfilewriter", path=str(tmp_path / "out"), fileName="t", fileFormat=name, column=column
    )
    assert cli.run(job(reader, writer)).succeeded().report["tallies"] == {"values_rounded_in files.price": 2}


def test_a_job_rejects_text_that_would_be_read_as_null(cli, tmp_path):
    writer = connector("txtfilewriter", path=str(tmp_path / "out"), fileName="t")
    assert (
        "equals `nullFormat`" in cli.run(job(constant_rows(1, "null"), writer)).failed().rejected[0]["reason"]
    )


def test_a_backup_restores_bit_strings_and_lists_the_types_that_it_loses(tmp_path, new_database):
    source, target = new_database("postgresql"), new_database("postgresql")
    source.execute("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (b bit(4), m mood, u uuid)")
    source.execute("INSERT INTO t VALUES ('0101', 'ok', NULL)")
    lost = fastdatax.copy(source.location, tmp_path / "out", format="orc", channels=1).not_carried
    assert [each for each in lost if "in column" in each] == [
        "type mood (it becomes text) in column m of table t"
    ]
    fastdatax.copy(tmp_path / "out", target.location, channels=1)
    assert target.rows("SELECT b::text, m FROM t") == [("0101", "ok")]


@pytest.mark.parametrize("theirs", ["files", "postgresql"])
def test_sqlite_s_columns_of_mixed_classes_are_listed(tmp_path, new_database, theirs):
    source = new_database("sqlite")
    source.execute("CREATE TABLE t (id integer PRIMARY KEY, a, b numeric, c blob, numbers, texts)")
    source.execute("INSERT INTO t VALUES (1, 1, 1.5, x'00', 1, 'a'), (2, '1', 'n/a', 'a', 1.5, NULL)")
    target = tmp_path / "out" if theirs == "files" else new_database(theirs).location
    lost = fastdatax.copy(source.path, target, verify=True, channels=1).not_carried
    assert [each.split()[-4] for each in lost if "MIXED" in each] == ["a", "b", "c"]
