"""An intended change is counted and named, and is never called "No difference". A faithful copy has none."""

import json
import subprocess

import pytest

from tests.jobs import COMMAND, Run, connector, job
from tests.mysql.server import throwaway_server
from tests.promises import test_rounding as rounding
from tests.promises.verdicts import (
    ENGINES,
    assert_clean,
    changed,
    create,
    intended,
    output,
    part,
    slow,
    tables,
)
from tests.releases.fetch import program
from tests.releases.servers import release


def _verify_job(cli, definition):
    cli.run(definition).succeeded()
    words = [COMMAND, "verify", "--job", cli.job_file, "--report", cli.report_file]
    done = subprocess.run(words, capture_output=True, text=True)
    return Run(done.returncode, done.stdout, done.stderr, json.loads(cli.report_file.read_text()))


def _assert_intended(run, expected, table="t"):
    assert run.status == 0, output(run)
    assert intended(run, table) == expected
    assert "No difference" not in output(run)
    assert all(f"  {column}: " in output(run) for column, _ in expected)


@pytest.mark.parametrize("theirs", ["postgresql", slow("sqlite"), "folder"])
def test_zero_dates_as_null_are_counted(cli, new_database, theirs):
    source, target = new_database("mysql"), theirs if theirs == "folder" else new_database(theirs)
    source.execute("SET sql_mode = ''")
    create(source, "t", {"day": "date", "at": "timestamp NULL"}, (0, 0), (0, "NULL"))
    expected = {("day", "zero_dates"): 2, ("at", "zero_dates"): 1}
    _assert_intended(cli.copy(source, target, "--verify"), expected)
    _assert_intended(cli.verify(source, target), expected)


def test_zero_dates_stay_in_mysql_unless_the_url_says_otherwise(cli, new_database):
    source = new_database("mysql")
    source.execute("SET sql_mode = ''")
    create(source, "t", {"day": "date"}, (0,))
    assert_clean(cli.copy(source, new_database("mysql"), "--verify"))
    run = cli.copy(f"{source.location}?zeroDateTimeBehavior=convertToNull", new_database("mysql"), "--verify")
    _assert_intended(run, {("day", "zero_dates"): 1})


@pytest.mark.parametrize("theirs", ["mysql", slow("postgresql"), release("mysql-9"), release("mysql-5.7")])
def test_rounding_must_be_allowed_and_is_counted(cli, new_database, theirs):
    source, target, is_mysql = new_database("postgresql"), new_database(theirs), "mysql" in theirs
    # The two types, a value that changes, and one that does not.
    cases = {
        "amount": ("numeric", "decimal(9,2)", -1.005, 1.5),
        "at": (
            "timestamp",
            "datetime(1)" if is_mysql else "timestamp(1)",
            "'1999-01-02 03:04:05.55'",
            "NULL",
        ),
        "large": ("bigint", "double precision", 2**53 + 1, 2**60),
        "ratio": ("float8", "float4", 0.123456789012, 0.1),
        "code": ("text", "char(5)", "'a '", "'a'"),
    }
    if is_mysql:
        cases["raw"] = ("bytea", "binary(2)", "'a'", "'ab'")
        cases["member"] = ("text", "enum('é''s', 'b')", "'E''S'", "'b'")
    if "-" in theirs:
        cases["doc"] = ("jsonb", "json", """'{"a": 12345678901234567.89}'""", "'[0.1, 9007199254740993]'")
    create(source, "t", part(cases, 0), part(cases, 2).values(), part(cases, 3).values())
    create(target, "t", part(cases, 1))
    expected = {(name, "padded" if name in ("code", "raw") else "rounded"): 1 for name in cases}
    _assert_intended(cli.copy(source, target, "--verify", "--allow-rounding"), expected)
    _assert_intended(cli.verify(source, target, "--allow-rounding"), expected)
    run = cli.verify(source, target).failed()
    assert (changed(run), tables(run)["t"]["changed"]) == (set(cases), 1)
    assert "add --allow-rounding" in run.stdout


def test_a_prepared_table_may_hold_a_value_in_another_class(cli, new_database):
    source, target = new_database("mysql"), new_database("postgresql")
    target.execute("CREATE TYPE pair AS (n numeric(5,2), name text)")
    cases = {
        "n": ("int", "text", 7),
        "digits": ("varchar(9)", "int", "'007'"),
        "day": ("varchar(10)", "date", "'2024-01-02'"),
        "list": ("text", "numeric(5,2)[]", "'{1, 2.5}'"),
        "pair": ("text", "pair", """'("1.25","a")'"""),
        "host": ("text", "inet", "'10.0.0.1/32'"),
        "span": ("text", "interval", "'90 minutes'"),
        "doc": ("text", "jsonb", """'{"b":1e2,  "a":[1.50]}'"""),
        "token": ("char(32)", "uuid", "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'"),
    }
    create(source, "t", part(cases, 0), part(cases, 2).values())
    create(target, "t", part(cases, 1))
    expected = {(name, "converted"): 1 for name in ("n", "digits", "day")}
    expected |= {(name, "respelt"): 1 for name in ("list", "pair", "host", "span")}
    _assert_intended(cli.copy(source, target, "--verify"), expected)
    assert "add --allow-conversion" in cli.verify(source, target).failed().stdout
    source.execute("UPDATE t SET pair = '(1.251,a)'")
    source.execute("INSERT INTO t (id, host) VALUES (2, 'no address')")
    target.execute(
        "INSERT INTO t (id, host) VALUES (2, '::1'); UPDATE t SET span = '91 minutes' WHERE id = 1"
    )
    assert changed(cli.verify(source, target, "--allow-conversion").failed()) == {"pair", "host", "span"}


def test_padding_and_text_in_sqlite_are_no_change_between_like_columns(cli, new_database):
    source, target = new_database("postgresql"), new_database("mysql")
    create(source, "t", {"code": "char(5)"}, ("'a'",))
    create(target, "t", {"code": "char(5)"})
    assert_clean(cli.copy(source, target, "--verify"))
    source = new_database("sqlite")
    create(source, "t", {"doc": "json", "n": "int"}, ("'true'", "'nan'"), (5, 5))
    assert_clean(cli.copy(source, new_database("sqlite"), "--verify"))


def test_rows_of_one_key_that_an_upsert_merges_are_counted(cli, tmp_path, new_database):
    target = new_database("sqlite")
    (tmp_path / "t.csv").write_text("id,n\n1,1\n1,2\n2,3\n")
    create(target, "t", {"n": "int"})
    _assert_intended(cli.copy("t.csv", target, "--verify", "--if-exists", "upsert"), {("id", "merged"): 1})


def test_what_a_job_asks_for_is_counted(cli, new_database):
    source, target = new_database("mysql"), new_database("postgresql")
    source.execute("SET sql_mode = ''")
    cases = {
        "amount": ("decimal(9,4)", "numeric(9,2)", 1.2345, "rounded"),
        "epoch": ("bigint", "timestamp", 1893553445678, "converted"),
        "blank": ("text", "int", "''", "emptied"),
        "zero": ("date", "date", 0, "zero_dates"),
        "day": ("date", "text", "'2024-01-02'", "formatted"),
        "parsed": ("text", "timestamptz", "'Jul 2, 2024'", "converted"),
        "raw": ("text", "bytea", "'订'", "converted"),
    }
    create(source, "t", part(cases, 0), part(cases, 2).values())
    create(target, "t", part(cases, 1))
    formats = {
        "dateFormat": "MM/yy",
        "extraFormats": ["MMM d, yyyy"],
        "timeZone": "Europe/Berlin",
        "encoding": "GBK",
    }
    run = _verify_job(cli, job(source.reader("t"), target.writer("t")) | {"common": {"column": formats}})
    _assert_intended(run, dict.fromkeys(part(cases, 3).items(), 1))


def test_zero_dates_that_pass_a_transformer_are_counted(cli, new_database):
    source, target = new_database("mysql"), new_database("sqlite")
    source.execute("SET sql_mode = ''")
    create(source, "t", {"day": "date"}, (0,), ("'2024-01-02'",))
    create(target, "t", {"day": "date"})
    definition = job(source.reader("t"), target.writer("t"))
    definition["job"]["content"][0]["transformer"] = [connector("dx_filter", columnIndex=1, paras=["=", "1"])]
    _assert_intended(_verify_job(cli, definition), {("day", "zero_dates"): 1})


@pytest.mark.parametrize(
    "theirs", ["sqlite", "t.jsonl", *map(slow, ("mysql", "postgresql", "t.tsv", "t.parquet"))]
)
def test_a_faithful_copy_of_a_csv_file_is_clean(cli, tmp_path, new_database, theirs):
    columns = {
        "n": ["-12", "9007199254740993"],
        "amount": ["1.9", "250.10"],
        "ratio": ["0.30000000000000004", "1.5e3"],
        "code": ["007", ".73"],
        "flag": ["TRUE", "false"],
        "day": ["13/01/2024", "01/02/2024"],
        "other": ["01/02/2024", "01/13/2024"],
        "at": ["2030-01-02T03:04", "2030-01-02 03:04:05.678901"],
        "instant": ["2030-01-02T03:04:05Z", ""],
        "raw": ["\\x41", "\\x"],
    }
    (tmp_path / "in.csv").write_text(
        "\n".join(map(",".join, [columns, *zip(*columns.values(), strict=True)]))
    )
    formats = ["--date-format", "dd/MM/yyyy", "--date-format", "MM/dd/yyyy"]
    assert_clean(
        cli.copy("in.csv", new_database(theirs) if theirs in ENGINES else theirs, "--verify", *formats)
    )


def test_a_file_is_read_by_a_named_unit_of_time(cli, tmp_path, new_database):
    target = new_database("postgresql")
    (tmp_path / "t.csv").write_text("id,at\n1,1893553445.5\n")
    create(target, "t", {"at": "timestamptz"})
    assert_clean(cli.copy("t.csv", target, "--verify", "--date-format", "epoch-seconds"))
    assert changed(cli.verify("t.csv", target).failed()) == {"at"}


@pytest.mark.parametrize(("pattern", "digits"), [("yyyyMMdd", 20300102), slow("epoch-seconds", 1893542400)])
def test_integers_are_dates_by_a_named_format(cli, new_database, pattern, digits):
    source, target = new_database("sqlite"), new_database("postgresql")
    create(source, "t", {"day": "int"}, (digits,))
    create(target, "t", {"day": "date"})
    _assert_intended(
        cli.copy(source, target, "--verify", "--date-format", pattern), {("day", "converted"): 1}
    )
    assert "cannot be compared" in cli.verify(source, target, "--allow-conversion").failed().stdout


def test_a_table_too_wide_to_select_twice_is_read_again(cli, new_database):
    source = new_database("postgresql")
    source.execute(f"CREATE TABLE t ({', '.join(f'c{number} date' for number in range(900))})")
    source.execute("INSERT INTO t (c899) VALUES ('2024-01-02')")
    run = cli.copy(source, new_database("sqlite"), "--verify")
    assert_clean(run)
    assert "compared as it is now" in output(run)


def test_text_that_is_not_utf8_is_compared_by_its_bytes(cli, new_database):
    source, target = (new_database("postgresql", encoding="SQL_ASCII") for _ in range(2))
    create(source, "t", {"name": "text"}, ("convert_from('\\xe9', 'SQL_ASCII')",))
    assert_clean(cli.copy(source, target, "--verify"))
    target.execute("UPDATE t SET name = convert_from('\\xe8', 'SQL_ASCII')")
    assert changed(cli.verify(source, target).failed()) == {"name"}


@pytest.mark.releases
@pytest.mark.parametrize(
    ("ours", "theirs", "cases"),
    [
        ("mysql", "mysql", rounding.COMMON + rounding.INTO_MYSQL + rounding.WITHIN_MYSQL),
        ("postgresql", "mysql-9", rounding.COMMON + rounding.INTO_MYSQL),
        ("mysql", "postgresql-11", rounding.COMMON + rounding.INTO_POSTGRESQL[1:]),
        ("postgresql", "postgresql", rounding.INTO_POSTGRESQL + rounding.WITHIN_POSTGRESQL),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_all_that_a_load_calls_rounding_differs_unless_it_is_allowed(cli, new_database, ours, theirs, cases):
    source, target, numbers = rounding.prepared(new_database, ours, theirs, cases)
    run = cli.copy(source, target, "--allow-rounding", "--verify")
    assert run.status == 0, output(run)
    run = cli.verify(source, target, "--allow-conversion").failed()
    rows = {
        row["key"]["id"]: [cell["column"] for cell in row["cells"]] for row in tables(run)["t"]["examples"]
    }
    assert rows == {str(n): [f"c_{n}"] for n in numbers if not cases[n - 1][1].startswith("set")}, output(run)


@pytest.mark.releases
def test_servers_that_print_floats_otherwise_agree(cli, new_database):
    source, target = new_database("postgresql-11"), new_database("postgresql-18")
    create(source, "t", {"place": "point", "list": "float4[]"}, ("'(0.1,-2e-7)'", "'{0.1,NULL}'"))
    assert_clean(cli.copy(source, target, "--verify"))
    target.execute("UPDATE t SET place = '(0.1,2e-7)', list = '{0.10000001,NULL}'")
    assert changed(cli.verify(source, target).failed()) == {"place", "list"}


@pytest.mark.releases
@pytest.mark.parametrize("name", ["mysql-9", "mysql-5.7"])
def test_offsets_in_text_meet_a_host_s_zone_with_summer_time(cli, monkeypatch, new_database, name):
    source = new_database("sqlite")
    seasons = ("2024-01-15T12:00:00Z", "2024-03-31T00:59:59Z", "2024-03-31T01:00:00Z", "2024-07-15T12:00:00Z")
    create(source, "t", {"at": "text"}, *([f"'{each}'"] for each in seasons))
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    with throwaway_server(program=program(name)) as server, server.database() as target:
        create(target, "t", {"at": "timestamp NULL"})
        cli.run(job(source.reader("t"), target.writer("t"))).succeeded()
        assert target.rows("SELECT hour(at) FROM t ORDER BY id") == [(13,), (1,), (3,), (14,)]
        cli.verify("--job", cli.job_file).succeeded()
        target.execute("UPDATE t SET at = at - INTERVAL 1 HOUR WHERE id = 4")
        assert changed(cli.verify("--job", cli.job_file).failed()) == {"at"}
