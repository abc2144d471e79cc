"""Each value arrives exactly or its row is rejected, from MySQL to MySQL."""

from datetime import date, datetime

import pytest

from tests.jobs import connector, job
from tests.mysql.server import TEST_OPTIONS, throwaway_server

LAX = "SET SESSION sql_mode = ''"
ALLOW_REJECTS = {"errorLimit": {"record": 1000}}
REJECTED = "rejected"

EDGES = {
    "TINYINT": ["-128", "127"],
    "TINYINT(1)": ["5", "-1"],
    "TINYINT UNSIGNED": ["0", "255"],
    "SMALLINT": ["-32768", "32767"],
    "SMALLINT UNSIGNED": ["65535"],
    "MEDIUMINT": ["-8388608", "8388607"],
    "MEDIUMINT UNSIGNED": ["16777215"],
    "INT": ["-2147483648", "2147483647"],
    "INT(10) UNSIGNED ZEROFILL": ["7", "4294967295"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "BIGINT UNSIGNED": ["0", "18446744073709551615"],
    "DECIMAL(65,30)": ["9" * 35 + "." + "9" * 30, "-0." + "0" * 29 + "1", "0"],
    "DECIMAL(65,0)": ["-" + "9" * 65],
    "DECIMAL(5,5)": ["0.99999"],
    "DECIMAL(6,2) ZEROFILL": ["1.5"],
    "FLOAT": ["1.2345678", "16777216", "3.402823466e38", "-1.4e-45"],
    "FLOAT(7,4)": ["123.4567"],
    "DOUBLE": ["1.7976931348623157e308", "5e-324", "0.1", "-0e0"],
    "BIT(1)": ["0", "1"],
    "BIT(8)": ["5", "255"],
    "BIT(64)": ["256", "18446744073709551615"],
    "YEAR": ["0", "1901", "2155"],
    "DATE": ["'0000-00-00'", "'2024-00-00'", "'2024-05-00'", "'1582-10-10'", "'0001-01-01'", "'9999-12-31'"],
    "DATETIME": ["'0000-00-00 00:00:00'", "'2024-05-00 01:02:03'"],
    "DATETIME(6)": ["'9999-12-31 23:59:59.999999'", "'2024-01-02 00:00:00.000001'", "'2024-01-02'"],
    "TIMESTAMP(6) NULL": ["FROM_UNIXTIME(1)", "FROM_UNIXTIME(2147483647.999999)", "'0000-00-00 00:00:00'"],
    "TIME(6)": ["'-838:59:59'", "'838:59:59'", "'24:00:00'", "'-00:00:00.000001'", "'00:00:00'"],
    "CHAR(3)": ["''", "' a'", "'😀😀😀'"],
    "VARCHAR(300)": ["''", "'a  '", "CONCAT('a', CHAR(0), '''\\\\?')", "REPEAT('中', 300)"],
    "VARCHAR(5) CHARACTER SET latin1": ["'é€'"],
    "VARCHAR(5) CHARACTER SET gbk": ["'中文'"],
    "VARCHAR(5) CHARACTER SET utf16": ["'😀'"],
    "MEDIUMTEXT": ["REPEAT('é', 70000)"],
    "BINARY(3)": ["x'00ff80'", "'a'"],
    "VARBINARY(3)": ["''", "x'00ff20'"],
    "BLOB": ["REPEAT(x'ff', 65535)"],
    "ENUM('b', '2', '1', '', 'it''s')": ["'b'", "'2'", "'1'", "''", "'it''s'"],
    "SET('a', '4', '中')": ["''", "'4'", "'a,4,中'"],
    "JSON": ["""'{"a": [1, 2.5, "😀"]}'""", "'null'"],
    "GEOMETRY": ["ST_GeomFromText('POINT(1 2)', 3857)", "ST_GeomFromText('LINESTRING(0 0, 1 1)')"],
}


def fill(mysql, columns):
    """Makes table `source`, with an id, a column for each (type, values), and NULL where values run out."""
    definitions = ", ".join(f"c{index} {kind}" for index, (kind, _) in enumerate(columns))
    mysql.execute(f"{LAX}; CREATE TABLE source (id INT PRIMARY KEY, {definitions})")
    for row in range(max(len(values) for _, values in columns) + 1):
        cells = ", ".join(values[row] if row < len(values) else "NULL" for _, values in columns)
        mysql.execute(f"INSERT INTO source VALUES ({row}, {cells})")


@pytest.mark.parametrize(
    "session", [[LAX], [LAX, "SET NAMES latin1", "SET time_zone = '-07:30'", "SET sql_mode = 'ANSI'"]]
)
def test_every_type_arrives_identically(mysql, cli, session):
    fill(mysql, list(EDGES.items()))
    mysql.execute("CREATE TABLE target LIKE source")
    cli.run(job(mysql.reader("source"), mysql.writer("target", session=session))).succeeded()
    for index, kind in enumerate(EDGES):
        shown = f"c{index} + 0e0" if kind.startswith("FLOAT") else f"CAST(c{index} AS BINARY)"
        source, target = (mysql.rows(f"SELECT {shown} FROM {t} ORDER BY id") for t in ("source", "target"))
        assert target == source, kind


# source type, value, target type, what the target then shows
CONVERSIONS = [
    ("FLOAT", "0.1", "DOUBLE", "0.1"),
    ("FLOAT", "0.1", "VARCHAR(30)", "0.1"),
    ("FLOAT", "0.1", "DECIMAL(20,15)", "0.100000000000000"),
    ("DOUBLE", "1.23456789", "VARCHAR(5)", REJECTED),
    ("DOUBLE", "1e300", "FLOAT", REJECTED),
    ("DOUBLE", "1.9", "INT", REJECTED),
    ("DOUBLE", "9223372036854775808e0", "BIGINT", REJECTED),
    ("DOUBLE", "2.5e-1", "DECIMAL(3,1)", "0.3"),
    ("DECIMAL(9,4)", "-9.9951", "DECIMAL(4,2)", "-10.00"),
    ("DECIMAL(9,4)", "99.9951", "DECIMAL(4,2)", REJECTED),
    ("DECIMAL(9,4)", "-0.0001", "DECIMAL(4,2)", "0.00"),
    ("DECIMAL(9,4)", "12", "INT", "12"),
    ("DECIMAL(9,4)", "12.5", "INT", REJECTED),
    ("DECIMAL(9,4)", "12.5", "DOUBLE", "12.5"),
    ("DECIMAL(9,4)", "12.5", "TEXT", "12.5000"),
    ("INT", "128", "TINYINT", REJECTED),
    ("INT", "-1", "BIGINT UNSIGNED", REJECTED),
    ("INT", "5", "YEAR", REJECTED),
    ("INT", "256", "BIT(8)", REJECTED),
    ("INT", "1", "ENUM('5', '1')", "1"),
    ("INT", "2", "ENUM('a', 'b')", REJECTED),
    ("INT", "3", "SET('a', 'b')", REJECTED),
    ("BIGINT UNSIGNED", "18446744073709551615", "DECIMAL(20,0)", "18446744073709551615"),
    ("BIGINT", "1500", "DATETIME(3)", "1970-01-01 08:00:01.500"),
    ("TEXT", "'abc'", "TINYINT", REJECTED),
    ("TEXT", "'1e3'", "INT", "1000"),
    ("TEXT", "'1.5x'", "DOUBLE", REJECTED),
    ("TEXT", "'1.5 '", "DOUBLE", "1.5"),
    ("TEXT", "''", "INT", None),
    ("TEXT", "''", "DOUBLE", None),
    ("TEXT", "''", "TINYINT", REJECTED),
    ("TEXT", "''", "DATE", REJECTED),
    ("TEXT", "'abcd'", "VARCHAR(3)", REJECTED),
    ("TEXT", "'abc '", "VARCHAR(3)", REJECTED),
    ("TEXT", "CONCAT('a', SPACE(300))", "TINYTEXT", REJECTED),
    ("TEXT", "'abc '", "VARBINARY(3)", REJECTED),
    ("TEXT", "'😀'", "TEXT CHARACTER SET latin1", REJECTED),
    ("TEXT", "'😀'", "TEXT CHARACTER SET utf8mb3", REJECTED),
    ("TEXT", "'c'", "ENUM('a', 'b')", REJECTED),
    ("TEXT", "'{'", "JSON", REJECTED),
    ("TEXT", "'2024-01-02 00:00:00'", "DATE", "2024-01-02"),
    ("TEXT", "'2024-01-02 03:04:05'", "DATE", REJECTED),
    ("TEXT", "'2024-01-02 03:04:05'", "TIME", REJECTED),
    ("TEXT", "'2024-01-02 junk'", "DATETIME", REJECTED),
    ("TEXT", "'2023-02-30'", "DATE", REJECTED),
    ("TEXT", "'2024-01-02T03:04:05.1234561'", "DATETIME(6)", "2024-01-02 03:04:05.123456"),
    ("BLOB", "x'c3a9'", "TEXT CHARACTER SET latin1", "é"),
    ("BLOB", "x'00ff80'", "TEXT CHARACTER SET latin1", REJECTED),
    ("BLOB", "x'eda080'", "TEXT", REJECTED),
    ("BLOB", "'not a shape'", "GEOMETRY", REJECTED),
    ("DATETIME", "'2024-01-02'", "DATE", "2024-01-02"),
    ("DATETIME(6)", "'2024-01-02 00:00:00.000001'", "DATE", REJECTED),
    ("DATETIME(3)", "'2024-01-02 03:04:05.12'", "TEXT", "2024-01-02 03:04:05.120"),
    ("DATETIME(3)", "'2024-01-02 03:04:05.12'", "DATETIME", "2024-01-02 03:04:05"),
    ("DATETIME", "'1969-01-01'", "TIMESTAMP NULL", REJECTED),
    ("DATE", "'2024-05-00'", "TEXT", "2024-05-00"),
    ("TIME", "'-100:00:01'", "TEXT", "-100:00:01"),
]


def test_conversions_are_exact_or_rejected_in_a_lax_session(mysql, cli):
    """Row n has conversion n in column n, and NULL elsewhere."""
    fill(mysql, [(case[0], ["NULL"] * row + [case[1]]) for row, case in enumerate(CONVERSIONS)])
    definitions = ", ".join(f"c{index} {case[2]}" for index, case in enumerate(CONVERSIONS))
    mysql.execute(f"CREATE TABLE target (id INT PRIMARY KEY, {definitions})")
    writer = mysql.writer("target", session=[LAX, "SET sql_notes = 0", "SET lc_messages = 'de_DE'"])
    run = cli.run(job(mysql.reader("source"), writer, **ALLOW_REJECTS)).succeeded()
    outcomes = []
    for row, case in enumerate(CONVERSIONS):
        found = mysql.rows(f"SELECT CONCAT(c{row}) FROM target WHERE id = {row}")
        outcomes.append((*case[:3], found[0][0] if found else REJECTED))
    assert outcomes == CONVERSIONS
    assert run.report["records_dirty"] == sum(case[3] == REJECTED for case in CONVERSIONS)


@pytest.mark.parametrize("source", [{"table": "front"}, {"querySql": "SELECT * FROM source"}])
def test_a_zero_timestamp_stays_zero_from_a_view_or_a_query(mysql, cli, source):
    fill(mysql, [(kind, ["0", "FROM_UNIXTIME(1)"]) for kind in ("TIMESTAMP NULL", "TIMESTAMP(3) NULL")])
    mysql.execute("CREATE TABLE target LIKE source; CREATE VIEW front AS SELECT * FROM source")
    cli.run(job(mysql.reader(**source), mysql.writer("target", session=[LAX]))).succeeded()
    assert mysql.rows("SELECT * FROM target ORDER BY id") == mysql.rows("SELECT * FROM source ORDER BY id")


def test_an_id_of_zero_is_kept_and_null_is_not_the_present_time(mysql, cli):
    mysql.execute("CREATE TABLE target (id INT AUTO_INCREMENT PRIMARY KEY, at TIMESTAMP NOT NULL)")
    reader = mysql.reader(querySql="SELECT 0, TIMESTAMP '2024-01-02 03:04:05' UNION ALL SELECT 1, NULL")
    run = cli.run(job(reader, mysql.writer("target"), **ALLOW_REJECTS)).succeeded()
    assert mysql.rows("SELECT * FROM target") == [(0, datetime(2024, 1, 2, 3, 4, 5))]
    assert "cannot be NULL" in run.rejected[0]["reason"]


def test_empty_as_null_can_be_turned_off(mysql, cli):
    mysql.execute("CREATE TABLE target (n INT)")
    run = cli.run(job(mysql.reader(querySql="SELECT ''"), mysql.writer("target", emptyAsNull=False))).failed()
    assert "it is not a number" in run.rejected[0]["reason"]


@pytest.mark.parametrize("by_url", [False, True])
def test_zero_dates_become_null_where_they_are_not_wanted(mysql, cli, by_url):
    fill(mysql, [("DATE", ["'0000-00-00'", "'2024-05-00'", "'2024-05-06'"])])
    mysql.execute("CREATE TABLE target LIKE source")
    url = mysql.url(zeroDateTimeBehavior="convertToNull") if by_url else None
    modes = "NO_ZERO_IN_DATE" if by_url else "NO_ZERO_IN_DATE,NO_ZERO_DATE"
    writer = mysql.writer("target", url=url, session=[f"SET sql_mode = '{modes}'"])
    run = cli.run(job(mysql.reader("source"), writer, **ALLOW_REJECTS)).succeeded()
    assert mysql.rows("SELECT * FROM target ORDER BY id") == [(0, None), (2, date(2024, 5, 6)), (3, None)]
    assert [row["values"] for row in run.rejected] == [[1, "2024-05-00"]]
    assert run.report["tallies"]["zero_dates_as_null"] == 1


@pytest.fixture
def central_europe(monkeypatch):
    """A database on a server whose own zone has summer time."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        with throwaway_server(*TEST_OPTIONS) as server, server.database() as database:
            patch.undo()
            yield database


def test_timestamps_keep_their_instant_and_wall_clocks_stay(central_europe, cli):
    mysql = central_europe
    mysql.execute(
        """SET time_zone = '+00:00', sql_mode = '';
        CREATE TABLE source (id INT, at TIMESTAMP NULL, wall DATETIME);
        INSERT INTO source VALUES (1, '2024-10-27 00:30', '2024-01-15 12:00'),
          (2, '2024-10-27 01:30', '2024-07-15 12:00'), (3, NULL, NULL), (4, NULL, 0),
          (5, NULL, '2024-03-31 02:30');
        CREATE TABLE target (id INT, a TIMESTAMP NULL, b DATETIME, c TEXT, d TIMESTAMP NULL, e DATETIME,
          loaded DATETIME DEFAULT CURRENT_TIMESTAMP)"""
    )
    reader = mysql.reader(
        "source", column=["id", "at", "at", "at", "wall", "wall"], session=["SET time_zone = '+08:00'"]
    )
    writer = mysql.writer("target", column=["id", *"abcde"], session=[LAX])
    run = cli.run(job(reader, writer, **ALLOW_REJECTS)).succeeded()
    shown = ", ".join(f"LEFT({name}, 16)" for name in "abcde")
    assert mysql.rows(f"SELECT {shown} FROM target ORDER BY id") == [
        ("2024-10-27 00:30", "2024-10-27 08:30", "2024-10-27 08:30", "2024-01-15 11:00", "2024-01-15 12:00"),
        ("2024-10-27 01:30", "2024-10-27 09:30", "2024-10-27 09:30", "2024-07-15 10:00", "2024-07-15 12:00"),
        (None,) * 5,
        (None, None, None, "0000-00-00 00:00", "0000-00-00 00:00"),
    ]
    assert [row["values"][0] for row in run.rejected] == [5]
    mysql.execute("SET time_zone = SYSTEM")
    assert mysql.rows("SELECT MAX(ABS(TIMESTAMPDIFF(MINUTE, loaded, NOW()))) < 10 FROM target") == [(1,)]


def test_other_instants_take_the_wall_clock_of_the_job_s_zone(mysql, cli):
    mysql.execute("CREATE TABLE target (id INT, at DATETIME)")
    walls = {
        1729990799000: datetime(2024, 10, 27, 2, 59, 59),
        1729990800000: datetime(2024, 10, 27, 2),
        2224713600000: datetime(2040, 7, 1, 2),
        -1000: datetime(1970, 1, 1, 0, 59, 59),
    }
    query = " UNION ALL ".join(f"SELECT {row}, {epoch}" for row, epoch in enumerate([*walls, "NULL"]))
    definition = job(mysql.reader(querySql=query), mysql.writer("target"))
    cli.run({**definition, "common": {"column": {"timeZone": "Europe/Berlin"}}}).succeeded()
    assert mysql.rows("SELECT * FROM target ORDER BY id") == list(enumerate([*walls.values(), None]))


def test_a_source_that_is_not_mysql(mysql, cli):
    mysql.execute("CREATE TABLE target (a INT, b DECIMAL(30,2), c BIT, d TEXT, e DATETIME, f BLOB)")
    values = [
        ("long", "7"),
        ("double", "12345678901234567890.125"),
        ("bool", "true"),
        ("bool", "false"),
        ("date", "2024-01-02 03:04:05"),
        ("bytes", "é"),
    ]
    reader = connector(
        "streamreader", sliceRecordCount=1, column=[{"type": t, "value": v} for t, v in values]
    )
    cli.run(job(reader, mysql.writer("target"))).succeeded()
    assert mysql.rows("SELECT a, CAST(b AS CHAR), c + 0, d, e, f FROM target") == [
        (7, "12345678901234567890.13", 1, "false", datetime(2024, 1, 2, 3, 4, 5), "é".encode())
    ]
