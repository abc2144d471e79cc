"""Values that other copy tools are known to change or refuse, from MySQL and PostgreSQL into both."""

import struct

import pytest

from tests.jobs import job, printed

BITS = "b BIT(1), w BIT(8), l BIT(64)"
BIT_ROWS = "(NULL, 5, 2), (0, NULL, 256), (1, 255, NULL)"


def stored(database, items="*"):
    return database.rows(f"SELECT {items} FROM target")


def as_text(database, *names):
    kind = "CHAR" if database.server.scheme == "mysql" else "text"
    return stored(database, ", ".join(f"CAST({name} AS {kind})" for name in names))


def test_a_null_boolean_stays_null(postgresql, database, copy):
    copy(postgresql, "b boolean", "(NULL), (false), (true)", database)
    assert stored(database) == [(None,), (False,), (True,)]


def test_a_null_year_stays_null(mysql, database, copy):
    copy(mysql, "y YEAR", "(NULL), (2031)", database, "y YEAR" if database is mysql else "y smallint")
    assert stored(database) == [(None,), (2031,)]


@pytest.mark.parametrize("query", [None, "SELECT f FROM source"])
def test_a_tinyint_of_width_one_keeps_its_number(mysql, database, copy, query):
    target = "f TINYINT(1)" if database is mysql else "f smallint"
    copy(mysql, "f TINYINT(1)", "(0), (1), (7), (-3), (NULL)", database, target, query)
    assert stored(database) == [(0,), (1,), (7,), (-3,), (None,)]


def test_bits_keep_their_number(mysql, database, copy):
    copy(mysql, BITS, BIT_ROWS, database, BITS if database is mysql else "b smallint, w smallint, l bigint")
    assert stored(database, "b + 0, w + 0, l + 0") == [(None, 5, 2), (0, None, 256), (1, 255, None)]


def test_bits_go_into_postgresql_bits(mysql, postgresql, copy):
    copy(mysql, BITS, BIT_ROWS, postgresql)
    expected = [(None, "00000101", f"{2:064b}"), ("0", None, f"{256:064b}"), ("1", "11111111", None)]
    assert as_text(postgresql, "b", "w", "l") == expected


def test_a_float_keeps_all_32_bits(mysql, database, copy):
    values = [1.2345678, 16777216, 123456.789]
    target = "f FLOAT" if database is mysql else "f real"
    copy(mysql, "f FLOAT", ", ".join(f"({value})" for value in values), database, target)
    widened = "CAST(f AS DOUBLE)" if database is mysql else "f::float8"
    assert stored(database, widened) == [struct.unpack("f", struct.pack("f", value)) for value in values]


def test_an_empty_string_is_not_null(postgresql, database, copy):
    copy(postgresql, "s text NOT NULL", "('')", database)
    assert stored(database) == [("",)]


def test_postgresql_s_own_types_are_copied(postgresql, copy):
    columns = "u uuid, j jsonb, a text[], n int[], i interval, h inet, m money, b bit(4), z timetz"
    row = (
        """('00000000-0000-4000-8000-000000000001', '{"n":[1,null]}', ARRAY['x,y',NULL,''], '{1,NULL}', """
        "'1 mon -2 days 00:00:00.000003', '192.0.2.1/24', 12.34, B'1010', '12:00:00+02')"
    )
    copy(postgresql, columns, row, postgresql)
    assert stored(postgresql, "target::text") == postgresql.rows("SELECT source::text FROM source")


def test_text_goes_into_uuid_and_jsonb(postgresql, database, copy):
    values = ("00000000-0000-4000-8000-000000000001", '{"n": [1, null]}')
    copy(database, "u TEXT, j TEXT", repr(values), postgresql, "u uuid, j jsonb")
    assert as_text(postgresql, "u", "j") == [values]


EXTREMES = "(1e-150, 'infinity'), (1e60, '-infinity'), ('NaN', NULL)"


def test_extreme_numerics_and_infinite_times_stay_in_postgresql(postgresql, copy):
    copy(postgresql, "n numeric, ts timestamp", EXTREMES, postgresql)
    assert stored(postgresql, "target::text") == postgresql.rows("SELECT source::text FROM source")


@pytest.mark.parametrize(
    ("columns", "rows", "target"),
    [
        ("n numeric, ts timestamp", EXTREMES, "n DECIMAL(65,30), ts DATETIME"),
        ("d date", "('0044-03-15 BC')", "d DATE"),
        ("f float8", "('NaN'), ('infinity')", "f DOUBLE"),
    ],
)
def test_what_mysql_cannot_hold_is_rejected_and_saved(postgresql, mysql, copy, columns, rows, target):
    run = copy(postgresql, columns, rows, mysql, target, rejects=rows.count("("))
    assert (stored(mysql), len(run.rejected)) == ([], rows.count("("))


@pytest.mark.parametrize(
    ("columns", "rows", "target", "kept", "saved"),
    [
        ("v TEXT", "('ok'), (CONCAT('a', CHAR(0), 'b'))", "v text", "ok", "a\0b"),
        ("v TINYINT(1)", "(1), (5)", "v boolean", True, 5),
    ],
)
def test_what_postgresql_cannot_hold_is_rejected_and_saved(
    mysql, postgresql, copy, columns, rows, target, kept, saved
):
    run = copy(mysql, columns, rows, postgresql, target, rejects=1)
    assert (stored(postgresql), run.rejected[0]["values"]) == ([(kept,)], [saved])


def test_a_word_for_a_number_rejects_only_its_row(mysql, database, copy):
    target = "v TINYINT" if database is mysql else "v smallint"
    run = copy(mysql, "v TEXT", "('1'), ('abc'), ('3')", database, target, rejects=1)
    assert (stored(database), run.rejected[0]["values"]) == ([(1,), (3,)], ["abc"])


@pytest.mark.parametrize(
    ("source", "target"), [("DATETIME(6)", "timestamp(6)"), ("TIME(6)", "time(6)")], ids=["datetime", "time"]
)
def test_microseconds_survive_the_way_to_postgresql_and_back(mysql, postgresql, cli, copy, source, target):
    value = "2031-02-03 04:05:06.123456" if "DATE" in source else "12:34:56.789012"
    copy(mysql, f"v {source}", f"('{value}')", postgresql, f"v {target}")
    mysql.execute("CREATE TABLE target LIKE source")
    cli.run(job(postgresql.reader("target"), mysql.writer("target"))).succeeded()
    assert as_text(postgresql, "v") == as_text(mysql, "v") == [(value,)]


@pytest.mark.parametrize("source", ["mysql", "postgresql"])
def test_the_end_of_the_day_is_not_midnight(request, database, copy, source):
    copy(request.getfixturevalue(source), "t TIME", "('24:00:00')", database)
    assert as_text(database, "t") == [("24:00:00",)]


def test_times_beyond_a_day_are_unchanged(mysql, database, copy):
    times = [("-01:02:03",), ("25:00:00",), ("838:59:59",)]
    rows = ", ".join(f"('{time}')" for (time,) in times)
    copy(mysql, "t TIME", rows, database, "t TIME" if database is mysql else "t interval")
    assert as_text(database, "t") == times


def test_a_day_that_the_calendar_reform_skipped_is_unchanged(mysql, database, copy):
    target = "d DATETIME" if database is mysql else "d timestamp"
    copy(mysql, "d DATETIME", "('1582-10-10')", database, target)
    assert as_text(database, "d") == [("1582-10-10 00:00:00",)]


ZERO_DATES = ["0000-00-00 00:00:00", "0000-00-00 07:30:00", "2024-00-00 00:00:00", "2024-05-00 00:00:00"]
ZERO_ROWS = ", ".join(f"('{date}')" for date in [*ZERO_DATES, "2031-01-01 00:00:00"])


def test_zero_dates_stay_in_mysql(lax_mysql, copy):
    copy(lax_mysql, "d DATETIME NOT NULL", ZERO_ROWS, lax_mysql, session=["SET sql_mode = ''"])
    assert as_text(lax_mysql, "d") == [(date,) for date in [*ZERO_DATES, "2031-01-01 00:00:00"]]


def test_no_date_is_invented_for_postgresql(lax_mysql, postgresql, copy):
    run = copy(lax_mysql, "d DATETIME NOT NULL", ZERO_ROWS, postgresql, "d timestamp", rejects=3)
    assert as_text(postgresql, "d") == [(None,), ("2031-01-01 00:00:00",)]
    assert [row["values"][0] for row in run.rejected] == ZERO_DATES[1:]
    assert run.report["tallies"] == {"zero_dates_as_null": 1}


def test_an_instant_from_postgresql_stays_that_instant(postgresql, mysql, copy):
    copy(postgresql, "t timestamptz", "('1970-01-02 03:04:05+00')", mysql, "t TIMESTAMP NULL")
    assert stored(mysql, "UNIX_TIMESTAMP(t)") == [(86400 + 3 * 3600 + 4 * 60 + 5,)]


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        ("YEAR", "NULL", "null"),
        ("BIT(8)", "5", "5"),
        ("DATETIME(6)", "'2031-02-03 04:05:06.123456'", "2031-02-03 04:05:06.123456"),
        ("TIME(6)", "'-838:59:58.789012'", "-838:59:58.789012"),
        ("FLOAT", "16777216", "16777216"),
    ],
)
def test_printing_loses_nothing(mysql, cli, column, value, text):
    mysql.execute(f"CREATE TABLE source (v {column}); INSERT INTO source VALUES ({value})")
    printed_text = cli.run(job(mysql.reader("source"), printed())).succeeded().stdout.strip()
    assert printed_text == text or float(printed_text) == float(text)


def test_bytes_that_are_no_text_are_not_replaced(mysql, database, copy):
    run = copy(mysql, "v BLOB", "(x'00FF80')", database, "v TEXT", rejects=1)
    assert (stored(database), run.rejected[0]["values"]) == ([], ["0x00ff80"])
