"""`verify` catches the least damage to a target, in every class of value."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastdatax
from tests.promises.verdicts import (
    ENGINES,
    assert_clean,
    changed,
    create,
    each_engine,
    output,
    part,
    slow,
    tables,
)
from tests.releases.servers import release

AT = "'2024-01-02 03:04:05.678901'"
# The type in MySQL, PostgreSQL and SQLite, the source's value, and one that is nearly the same.
CASES = {
    "large": ("bigint", "bigint", "integer", 2**53 + 1, 2**53),
    "amount": ("decimal(12,4)", "numeric(12,4)", "decimal(12,4)", 1.2345, 1.23),
    "wide": ("decimal(40,20)", "numeric", "text", f"'1.{'0' * 19}1'", "'1'"),
    "ratio": ("double", "float8", "real", 0.30000000000000004, 0.3),
    "flag": ("boolean", "boolean", "boolean", "'1'", "'0'"),
    "code": ("varchar(9)", "text", "text", "'250.10'", "'250.1'"),
    "accent": ("varchar(9)", "text", "text", "'a'", "'á'"),
    "spaced": ("varchar(9)", "text", "text", "'a '", "'a'"),
    "blank": ("varchar(9)", "text", "text", "''", "NULL"),
    "day": ("date", "date", "date", "'2024-01-02'", "'2024-01-01'"),
    "at": ("datetime(6)", "timestamp", "datetime", AT, "'2024-01-02 03:04:05.678'"),
    "span": ("time(6)", "time", "time", "'03:04:05.000001'", "'03:04:05'"),
    "doc": ("json", "jsonb", "text", """'{"a": 12345678901234567}'""", """'{"a": 12345678901234568}'"""),
}


def _source(new_database, name):
    source = new_database(name)
    engine = ENGINES.index(name.partition("-")[0])
    create(source, "t", part(CASES, engine), part(CASES, 3).values(), part(CASES, 3).values())
    return source


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *zip(ENGINES, ENGINES[1:] + ENGINES[:1], strict=True),
        slow("mysql-9", "postgresql-18"),
        slow("postgresql-11", "mysql-5.7"),
    ],
)
def test_each_damaged_value_is_named(cli, new_database, ours, theirs):
    source, target = _source(new_database, ours), new_database(theirs)
    assert_clean(cli.copy(source, target, "--verify"))
    target.execute(
        f"UPDATE t SET {', '.join(f'{name} = {case[4]}' for name, case in CASES.items())} WHERE id = 2"
    )
    run = cli.verify(source, target, "--allow-rounding", "--allow-conversion").failed()
    assert (changed(run), tables(run)["t"]["changed"]) == (set(CASES), 1)


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("t.csv", {"code": ("250.10", "250.1"), "blank": ('""', ""), "at": (".678901", ".678")}),
        (
            "t.jsonl",
            {"amount": ("1.2345", '"1.2345"'), "code": ('"250.10"', "250.10"), "large": ("993", "992")},
        ),
    ],
)
def test_a_damaged_text_file_is_named(cli, tmp_path, new_database, name, edits):
    source, path = _source(new_database, "postgresql"), tmp_path / name
    assert_clean(cli.copy(source, name, "--verify"))
    text = path.read_text()
    for old, new in edits.values():
        text = text.replace(old, new, 1)
    path.write_text(text)
    assert changed(cli.verify(source, name).failed()) == set(edits)


def test_a_columnar_file_is_compared_by_its_own_types(cli, tmp_path, new_database):
    source = new_database("sqlite")
    create(
        source,
        "t",
        {"large": "integer", "n": "integer", "at": "integer", "x": "real"},
        (2**53 + 1, 7, 0, 0.5),
    )
    columns = {"id": [1], "large": [2.0**53], "n": ["7"], "at": pa.array([0], "timestamp[ms]"), "x": [0.5]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    run = cli.verify(source, "t.parquet").failed()
    assert changed(run) == {"large"}
    assert [each.split()[1] for each in tables(run)["t"]["problems"]] == ["at", "n"]


@pytest.mark.parametrize("ours", ["postgresql", slow("sqlite")])
def test_a_value_of_another_class_differs_in_sqlite(cli, new_database, ours):
    source, target = new_database(ours), new_database("sqlite")
    cases = {
        "untyped": ("double precision", "", 9.5, "'9.5'"),
        "text": ("double precision", "text", 9.5, "'9.5'"),
        "number": ("varchar(9)", "", "'7'", 7),
        "bytes": ("varchar(9)", "text", "'a'", "x'61'"),
        "epoch": ("date", "date", "'1970-01-01'", 0),
    }
    create(source, "t", part(cases, 0), part(cases, 2).values())
    create(target, "t", part(cases, 1), part(cases, 3).values())
    run = cli.verify(source, target).failed("differ")
    assert changed(run) == set(cases) - {"text"}
    assert "untyped: 9.5 -> '9.5'" in run.stdout
    assert "column text has numbers in the source, and text in the target" in run.stdout


def test_sqlite_keeps_the_class_and_the_spelling_of_each_value(cli, new_database):
    source, target = new_database("sqlite"), new_database("sqlite")
    create(source, "t", {"n": "", "at": "datetime"}, (1, "'2024-01-02T03:04'"))
    create(target, "t", {"n": "", "at": "datetime"}, (1.0, "'2024-01-02 03:04:00'"))
    assert changed(cli.verify(source, target).failed()) == {"n", "at"}


@pytest.mark.parametrize("engine", each_engine("mysql"))
def test_a_cell_is_text_as_typed_and_a_number_only_against_one(cli, tmp_path, new_database, engine):
    target = new_database(engine)
    (tmp_path / "t.csv").write_text(
        "id,n,code,flag,word,x\n1,250.10,250.10,TRUE,TRUE,0.1234567890123456789\n"
    )
    columns = {
        "n": "decimal(9,1)",
        "code": "varchar(9)",
        "flag": "boolean",
        "word": "varchar(9)",
        "x": "real",
    }
    create(target, "t", columns, (250.1, "'250.1'", "true", "'true'", 0.1234567890123456789))
    assert changed(cli.verify("t.csv", target).failed()) == {"code", "word", "x"}
    assert changed(cli.verify(target, "t.csv").failed()) == {"code", "word", "x"}


@pytest.mark.parametrize("engine", ["mysql", release("mysql-9")])
def test_generated_and_invisible_columns_are_compared(cli, new_database, engine):
    source, target = new_database(engine), new_database(engine)
    for database, factor in ((source, 2), (target, 3)):
        database.execute(
            f"CREATE TABLE t (id int PRIMARY KEY, hidden int INVISIBLE, v int AS ({factor} * id))"
        )
        database.execute(f"INSERT INTO t (id, hidden) VALUES (1, {factor})")
    assert changed(cli.verify(source, target).failed()) == {"hidden", "v"}


def test_a_url_that_turns_zero_dates_into_null_hides_nothing(cli, new_database):
    source, target = new_database("mysql"), new_database("mysql")
    for database, value in ((source, "NULL"), (target, 0)):
        database.execute("SET sql_mode = ''")
        create(database, "t", {"day": "date", "at": "timestamp NULL"}, (value, value))
    run = cli.verify(source, f"{target.location}?zeroDateTimeBehavior=convertToNull").failed()
    assert changed(run) == {"day", "at"}
    assert "NULL -> 0000-00-00" in output(run)


def test_the_api_raises_for_a_difference_and_takes_the_allowances(new_database, tmp_path, monkeypatch):
    monkeypatch.setenv("FASTDATAX_STATE_DIR", str(tmp_path))
    source, target = new_database("sqlite"), new_database("postgresql")
    create(source, "t", {"x": "real", "n": "int"}, (1.2345, 7))
    create(target, "t", {"x": "numeric(9,2)", "n": "text"}, (1.23, 7))
    for flag in ("allow_rounding", "allow_conversion"):
        with pytest.raises(fastdatax.DifferenceError):
            fastdatax.verify(source.location, target.location, **{flag: True})
    result = fastdatax.verify(source.location, target.location, allow_rounding=True, allow_conversion=True)
    changes = [(each.column, each.kind, each.count) for each in result.verify.tables[0].intended]
    assert changes == [("x", "rounded", 1), ("n", "converted", 1)]


def test_between_json_files_a_value_s_class_counts_and_its_layout_does_not(cli, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"n":1,"flag":true,"doc":{},"same":{"a":[1,"é"]},"none":null}\n' * 2)
    assert_clean(cli.copy("t.jsonl", "out", "--format", "json", "--verify"))
    same = '"same": {"a": [1, "\\u00e9"]}'
    for n, flag, doc in (
        ("1", "true", "{ }"),
        ('"1"', "true", "{}"),
        (1, '"true"', "{}"),
        (1, "true", '"{}"'),
    ):
        (tmp_path / "u.jsonl").write_text(f'{{"n":{n},"flag":{flag},"doc":{doc},{same},"none":null}}\n' * 2)
        assert cli.verify("t.jsonl", "u.jsonl").status == (doc != "{ }")
