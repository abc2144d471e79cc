"""Dates and times inside types of the user's own keep every part of their text, or the row is rejected."""

import pytest

from tests.jobs import job
from tests.postgresql.writing import ID, TEXT, load, rejected

TYPES = """
CREATE DOMAIN day AS date; CREATE DOMAIN days AS day[];
CREATE TYPE visit AS (note text, gone int, day day, seen timestamptz);
ALTER TYPE visit DROP ATTRIBUTE gone;
CREATE TYPE shift AS (opens time, ends timestamp(0), span daterange);
CREATE TYPE trip AS (visits visit[], days days);
CREATE TYPE hours AS RANGE (subtype = time);
CREATE TYPE stay AS RANGE (subtype = visit)
"""
VISIT = r'("at 10:30, \"or\" ""so"" :)",2024-01-02{},2024-01-02 10:30+08)'
# A type, a text that it keeps whole, and what spoils that text if put in place of {}.
CASES = [
    ("date[]", '{{"2024-01-02{}"}}', " 10:30"),
    ("date[]", '[0:1]={{2024-01-02,"2024-01-03{}"}}', " 10:30"),
    ("days", '{{"2024-01-02{}"}}', " 10:30"),
    ("daterange", "[2024-01-02,2024-01-05{})", " 10:30"),
    ("day[]", '[0:1]={{NULL,"2024-01-02 00:00:00{}"}}', ".5"),
    ("visit", VISIT, " 10:30"),
    ("visit", "(a]\\,b,2024-01-02{},)", " 10:30"),
    ("shift", "({}03:04:05,,)", "2024-01-02 "),
    ("shift", "({}03:04:05,,)", "01/02/2024 "),
    ("shift", "(,2024-01-02 03:04:05.5{},empty)", "+08"),
    ("shift", "(,2024-01-02 03:04:05 PM{},)", " Asia/Shanghai"),
    ("shift", "(,0044-03-15 03:04:05{} BC,)", " PST"),
    ("shift", '(03:04,,"[2024-01-02,2024-01-05{})")', " 10:30"),
    ("visit[]", '{{{{NULL}},{{"(10:30,2024-01-02{},)"}}}}', " 10:30"),
    ("trip", r'("{{""(\\""10:30,\\"",2024-01-02{},)""}}",)', " 10:30"),
    ("trip", '(,"{{2024-01-02{}}}")', " 10:30"),
    ("hours", "[03:04,05:06{}]", "+08"),
    ("hours_multirange", "{{[01:00,02:00), empty, [03:04,05:06{}]}}", "+08"),
    ("stay", '["(10:30,2024-01-02,)","(11:30,2024-01-02{},)"]', " 10:30"),
    ("stay_multirange", '{{["(1:30,2024-01-02,)","(2:30,2024-01-02{},)")}}', " 10:30"),
]


@pytest.mark.parametrize(
    ("writer", "mode"),
    [
        ("postgresqlwriter", "insert"),
        ("postgresqlwriter", "update (id)"),
        ("kingbaseeswriter", "insert"),
        ("greenplumwriter", "insert"),
        ("hologresjdbcwriter", "update"),
    ],
)
def test_a_part_that_a_field_would_skip_rejects_the_row(postgresql, writer, mode):
    postgresql.execute(TYPES)
    wrong = []
    for declared, text, part in CASES:
        postgresql.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v {declared})")
        rows = [(1, text.format("")), (2, text.format(part)), (3, None)]
        reasons = rejected(load(postgresql, rows, writer=writer, writeMode=mode))
        stored = postgresql.rows("SELECT id FROM t ORDER BY id")
        if list(reasons) != [2] or "no room for a part" not in reasons[2] or stored != [(1,), (3,)]:
            wrong.append((declared, text, reasons))
    assert not wrong


def test_a_type_of_the_same_name_may_have_other_fields(cli, postgresql_server, postgresql):
    with postgresql_server.database() as source:
        for database, field in ((source, "timestamp"), (postgresql, "date")):
            database.execute(f"CREATE TYPE event AS (at {field}); CREATE TABLE t (v event)")
        source.execute("INSERT INTO t VALUES ('(2024-01-02)'), ('(2024-01-03 10:30)')")
        run = cli.run(job(source.reader("t"), postgresql.writer("t"))).failed()
    assert [row["values"] for row in run.rejected] == [['("2024-01-03 10:30:00")']]
    assert postgresql.rows("SELECT v::text FROM t") == [("(2024-01-02)",)]


def test_rdbmswriter_checks_each_column_of_a_relative(postgresql):
    postgresql.execute(f"{TYPES}; CREATE TABLE t (id int, d day, v visit, w varchar(2)[])")
    good = ("2024-01-02", VISIT.format(""), "{ab}")
    bad = ("2024-01-02 10:30", VISIT.format(" 10:30"), '{"ab "}')
    rows = [(at, *good[:at], *bad[at : at + 1], *good[at + 1 :]) for at in range(4)]
    url = postgresql.server.url(postgresql.name).replace("postgresql", "kingbase8", 1)
    context = load(postgresql, rows, (ID, TEXT, TEXT, TEXT), writer="rdbmswriter", url=url)
    assert (sorted(rejected(context)), postgresql.rows("SELECT id FROM t")) == ([0, 1, 2], [(3,)])
