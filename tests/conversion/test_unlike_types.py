"""Pairs of types whose kinds fit, but whose values could change on the way."""

import pytest

from tests.jobs import job


def copy(cli, reading, sources, writing, target):
    """`sources` has a type and a value for each table. The target's preSql deletes its one row."""
    tables = [f"source{number}" for number in range(len(sources))]
    for table, (declared, value) in zip(tables, sources, strict=True):
        reading.execute(f"CREATE TABLE {table} (v {declared}); INSERT INTO {table} VALUES ({value})")
    writing.execute(f"CREATE TABLE target (v {target}); INSERT INTO target VALUES (NULL)")
    writer = writing.writer("target", preSql=["DELETE FROM target"])
    return cli.run(job(reading.reader(tables), writer))


@pytest.mark.parametrize(
    ("origin", "sources", "dialect", "target"),
    [
        ("postgresql", ["varbit"], "postgresql", "int"),
        ("postgresql", ["varbit"], "postgresql", "jsonb"),
        ("postgresql", ["varbit"], "mysql", "bit(8)"),
        ("postgresql", ["varbit[]"], "postgresql", "int[]"),
        ("postgresql", ["bit(70)"], "postgresql", "numeric"),
        ("postgresql", ["bit(8)", "varbit"], "postgresql", "int"),
        ("mysql", ["bit(8)"], "postgresql", "bytea"),
        ("mysql", ["year"], "postgresql", "timestamp"),
        ("mysql", ["smallint", "year", "int"], "postgresql", "timestamp"),
        ("mysql", ["year", "smallint"], "mysql", "datetime"),
        ("postgresql", ["bit(2)[]", "varbit[]"], "postgresql", "int[]"),
        ("mysql", ["timestamp NULL"], "postgresql", "timetz"),
        ("postgresql", ["timestamptz"], "postgresql", "timetz"),
        ("postgresql", ["timestamp[]"], "postgresql", "date[]"),
        ("postgresql", ["date[]", "timestamp[]"], "postgresql", "date[]"),
        ("postgresql", ["timetz[]"], "postgresql", "time[]"),
        ("postgresql", ["tsrange"], "postgresql", "daterange"),
        ("postgresql", ["tstzmultirange"], "postgresql", "tsmultirange"),
    ],
)
def test_a_pair_that_would_change_values_is_refused(request, cli, origin, sources, dialect, target):
    reading, writing = map(request.getfixturevalue, (origin, dialect))
    run = copy(cli, reading, [(declared, "NULL") for declared in sources], writing, target)
    assert run.status
    assert "cannot go into column v" in " ".join(run.stderr.split())
    assert writing.rows("SELECT count(*) FROM target") == [(1,)]


@pytest.mark.parametrize(
    ("origin", "sources", "target", "stored"),
    [
        ("mysql", [("bit(3)", "5")], "varbit", ["101"]),
        ("mysql", [("bit(3)", "1")], "varbit(8)", ["001"]),
        ("postgresql", [("bit(4)", "'0101'"), ("varbit", "'11'")], "varbit", ["0101", "11"]),
        ("postgresql", [("date[]", "'{2020-01-01}'")], "timestamp[]", ['{"2020-01-01 00:00:00"}']),
        ("postgresql", [("real", "0.1"), ("float8", "0.2")], "float8", ["0.1", "0.2"]),
        ("postgresql", [('"char"', '(-56)::"char"')], '"char"', ["\\310"]),
    ],
)
def test_a_value_arrives_unchanged(request, cli, postgresql, origin, sources, target, stored):
    copy(cli, request.getfixturevalue(origin), sources, postgresql, target).succeeded()
    assert postgresql.rows("SELECT v::text FROM target ORDER BY 1") == [(text,) for text in stored]


@pytest.mark.parametrize(
    ("target", "kept", "lossy"),
    [
        ("date[]", '{"2024-01-02 00:00:00"}', '{"2024-01-02 10:00:00"}'),
        ("daterange", "[2024-01-02,2024-01-05)", "[2024-01-02 00:00:01,2024-01-05)"),
        ("timestamp[]", '{"2024-01-02 03:04:05.5"}', '{"2024-01-02 03:04:05+08"}'),
        ("time[]", "{03:04:05}", "{03:04:05-02}"),
        ("timetz", "03:04:05+08", "2024-01-02 03:04:05+08"),
        ("pair", '("a  ",1)', '("ab    ",1)'),
        ("short[]", '{"a  "}', '{"ab    "}'),
    ],
)
def test_text_of_which_the_server_would_drop_a_part_is_rejected(cli, postgresql, target, kept, lossy):
    postgresql.execute("CREATE TYPE pair AS (a varchar(3), b int); CREATE DOMAIN short AS varchar(3)")
    run = copy(cli, postgresql, [("text", f"'{kept}'"), ("text", f"'{lossy}'")], postgresql, target).failed()
    assert [row["values"] for row in run.rejected] == [[lossy]]
    assert postgresql.rows(f"SELECT v::text = '{kept}'::{target}::text FROM target") == [(True,)]
