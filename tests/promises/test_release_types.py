"""Every type is read and written exactly on each release that fastdatax supports."""

import pytest

from tests.jobs import job

pytestmark = pytest.mark.releases

# A declaration, and two values at its edges.
MYSQL = [
    ("tinyint", "-128", "127"),
    ("smallint unsigned", "0", "65535"),
    ("mediumint", "-8388608", "8388607"),
    ("int unsigned", "0", "4294967295"),
    ("bigint", "-9223372036854775808", "9223372036854775807"),
    ("bigint unsigned", "0", "18446744073709551615"),
    ("float", "1.2345678", "16777216"),
    ("double", "5e-324", "1.7976931348623157e308"),
    ("decimal(12,2)", "-0.01", "9999999999.99"),
    ("decimal(65,30)", f"-{'9' * 35}.{'9' * 30}", "0"),
    ("bit(1)", "0", "1"),
    ("bit(64)", "53", "18446744073709551615"),
    ("year", "1901", "2155"),
    ("date", "'1000-01-01'", "'9999-12-31'"),
    ("datetime(6)", "'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"),
    ("timestamp(2)", "FROM_UNIXTIME(1.25)", "FROM_UNIXTIME(2147483647)"),
    ("time(6)", "'-838:59:59'", "'-00:00:00.000001'"),
    ("char(4)", "'杭😀'", "''"),
    ("varchar(9) COLLATE utf8mb4_bin", r"'a\\b '", "'\"'''"),
    ("varchar(9) CHARSET latin1", "'Zürich€'", "''"),
    ("varchar(9) CHARSET gbk", "'杭州?'", "'北京'"),
    ("longtext", "REPEAT('é', 70000)", "''"),
    ("enum('a','杭')", "'杭'", "'a'"),
    ("set('a','b')", "'b,a'", "''"),
    ("json", """'{"a": "😀"}'""", "'[1, 2.5, null]'"),
    ("binary(3)", "x'ff'", "x'000000'"),
    ("blob", "x'00fb80'", "''"),
    ("geometry", "POINT(1, 2)", "ST_GeomFromText('LINESTRING(0 0, 1 1)')"),
]
POSTGRESQL = [
    ("bool", "true", "false"),
    ("smallint", "-32768", "32767"),
    ("bigint", "-9223372036854775808", "9223372036854775807"),
    ("real", "1.2345678", "1e-40"),
    ("float8", "5e-324", "1.7976931348623157e308"),
    ("numeric(12,2)", "-0.01", "9999999999.99"),
    ("numeric(60,30)", f"-{'9' * 30}.{'9' * 30}", "0"),
    ("numeric", f"1.5{'0' * 29}", f"{'12345' * 7}.{'12345' * 6}"),  # MySQL gives it 30 decimals
    ("money", "-0.01", "1234567.89"),
    ("text", "杭😀\\", ""),
    ("char(4)", "é", "abcd"),
    ("bytea", "\\x00fb80", ""),
    ("date", "1000-01-01", "9999-12-31"),
    ("timestamp", "1000-01-01 00:00:00.000001", "9999-12-31 23:59:59.999999"),
    ("timestamptz(2)", "1970-01-01 00:00:01.25+00", "2030-01-02 03:04:05+08"),
    ("time", "00:00:00.000001", "24:00:00"),
    ("timetz", "03:04:05+08", "23:59:59.999999-03:30"),
    ("interval", "-1 year 2 days -00:00:00.000001", "1 mon"),
    ("bit(9)", "000110101", "111111111"),
    ("varbit", "0", ""),
    ("uuid", "123e4567-e89b-12d3-a456-426655440000", "ffffffff-ffff-ffff-ffff-ffffffffffff"),
    ("json", '{"a":  "😀"}', "null"),
    ("jsonb", '{"a": 1.5}', "[]"),
    ("inet", "2001:db8::1", "10.0.0.1/8"),
    ("point", "(1.5,-2)", "(0,1e300)"),
    ("int4range", "[1,5)", "empty"),
    ("int[]", "[0:1]={1,NULL}", "{{1},{2}}"),
    ("text[]", '{"a b",NULL,"NULL"}', "{}"),
    ("tsvector", "a:1 b:2", ""),
]
RELEASES = ["mysql-5.7", "mysql-8.4", "mysql-9", "postgresql-11", "postgresql-17", "postgresql-18"]
ROWS = 60_000


def create(database, name, table):
    types = MYSQL if name.startswith("mysql") else POSTGRESQL
    columns = ", ".join(f"c{at} {declared} NULL" for at, (declared, *_) in enumerate(types))
    database.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, {columns})")
    return types


def fill(database, name):
    types = create(database, name, "t")
    literal = str if types is MYSQL else "'{}'".format
    for number in (1, 2):
        values = ", ".join(literal(edges[number]) for edges in types)
        database.execute(f"INSERT INTO t VALUES ({number}, {values})")
    database.execute("INSERT INTO t (id) VALUES (3)")


def stored(database, name, table):
    """Each value as the server prints it, with all the digits of a float."""
    if not name.startswith("mysql"):
        return database.rows(f"SELECT t::text FROM {table} t ORDER BY id")
    items = (f"c{at} + 0e0" if edges[0] == "float" else f"c{at}" for at, edges in enumerate(MYSQL))
    return database.rows(f"SELECT {', '.join(items)} FROM {table} ORDER BY id")


@pytest.mark.parametrize("name", RELEASES)
def test_types_pass_undecoded_and_through_text(cli, new_database, tmp_path, name):
    source, copied, restored = (new_database(name) for _ in range(3))
    fill(source, name)
    cli.copy(source, copied, "--verify").succeeded()
    assert stored(copied, name, "t") == stored(source, name, "t")
    create(restored, name, "t")
    cli.copy(source, tmp_path / "files", "--format", "csv").succeeded()
    cli.copy(tmp_path / "files", restored, "--if-exists", "append").succeeded()
    assert stored(restored, name, "t") == stored(source, name, "t")


@pytest.mark.parametrize("name", RELEASES)
def test_types_go_to_the_other_engine_and_are_upserted_back(cli, new_database, name):
    is_mysql = name.startswith("mysql")
    source, other = new_database(name), new_database("postgresql" if is_mysql else "mysql")
    fill(source, name)
    cli.copy(source, other, "--verify").succeeded()
    create(source, name, "back")
    source.execute("INSERT INTO back (id) VALUES (1)")
    writer = source.writer("back", writeMode="update" if is_mysql else "update (id)")
    cli.run(job(other.reader("t"), writer) | {"common": {"column": {"timeZone": "UTC"}}}).succeeded()
    assert stored(source, name, "back") == stored(source, name, "t")


@pytest.mark.parametrize("name", RELEASES)
def test_a_table_is_read_in_ranges_on_one_snapshot(cli, new_database, name):
    source, target = new_database(name), new_database(name)
    is_mysql = name.startswith("mysql")
    numbers = f"seq_1_to_{ROWS}" if is_mysql else f"generate_series(1::bigint, {ROWS}) seq"
    source.execute(f"CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t SELECT seq * seq FROM {numbers}")
    source.execute(f"ANALYZE {'TABLE ' * is_mysql}t")
    target.execute("CREATE TABLE t (id bigint PRIMARY KEY)")
    definition = job(source.reader("t", splitPk="id"), target.writer("t"), 2, consistency="lock")
    run = cli.run(definition, "--resume").succeeded()
    assert run.report["consistent"]
    assert "One connection reads" not in run.stderr
    assert target.rows("SELECT COUNT(*), SUM(id) FROM t") == source.rows("SELECT COUNT(*), SUM(id) FROM t")
