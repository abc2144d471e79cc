"""`verify --job`, into targets that change values on their way in."""

import pytest

from fastdatax.errors import ConfigError
from tests.jobs import connector
from tests.migrate.verify.comparing import differing, findings, job_of, plugin, printed, run, verified_job

MOMENTS = ["'2024-01-02 03:04:05.5'", "'1999-12-31 23:59:59.5'", "'1969-12-31 23:59:59.449999'"]
# The source's type, the target's, and values.
MYSQL_TO_POSTGRESQL = [
    ("datetime(6)", "timestamp(0)", [*MOMENTS, "'0000-00-00'"]),
    ("datetime(6)", "timestamptz(1)", MOMENTS),
    ("timestamp(6) NULL", "timestamp(2)", ["'2024-01-02 03:04:05.675'", "'0000-00-00'"]),
    ("timestamp(6) NULL", "text", ["'2024-01-02 03:04:05.675'"]),
    ("time(6)", "time(0)", ["'03:04:05.5'", "'23:59:59.9'"]),
    ("time(6)", "interval", ["'-838:59:58.5'", "'100:00:00'"]),
    ("decimal(12,4)", "numeric(8,2)", ["1.005", "-1.005", "0.004"]),
    ("decimal(12,4)", "numeric", ["1.5", "100", "0"]),
    ("decimal(12,4)", "money", ["1.005"]),
    ("double", "numeric(8,2)", ["1.005", "2.675"]),
    ("double", "numeric", ["1e300", "1e-300", "0.1", "1e22"]),
    ("double", "real", ["0.1", "1.23456789"]),
    ("float", "double precision", ["0.1"]),
    ("tinyint(1)", "boolean", ["0", "1"]),
    ("bit(5)", "bit(5)", ["b'00101'"]),
    ("bit(5)", "varbit", ["b'00101'"]),
    ("varchar(9)", "char(5)", ["'a'", "'b '", "''"]),
    ("varchar(9)", "int", ["' 7'", "''", "'1e3'"]),
    (
        "varchar(40)",
        "uuid",
        ["'{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}'", "'a0eebc999c0b4ef8bb6d6bb9bd380a11'"],
    ),
    ("text", "jsonb", ["""'{"bb":1e2,  "a":[1.50,-0,"\\\\u00e9"], "bb":12345678901234567890123.5}'"""]),
    ("enum('a','b')", "text", ["'b'"]),
]
POSTGRESQL_TO_MYSQL = [
    ("timestamp", "datetime(0)", MOMENTS),
    ("timestamptz", "datetime(3)", MOMENTS),
    ("timestamptz", "timestamp(1) NULL", MOMENTS[:2]),
    ("timestamp", "timestamp(0) NULL", MOMENTS[:2]),
    ("timestamp", "varchar(40)", [*MOMENTS, "'infinity'"]),
    ("time", "time(0)", ["'03:04:05.5'"]),
    ("numeric", "decimal(8,2)", ["1.005", "-1.005"]),
    ("numeric(30,20)", "double", ["0.1"]),
    ("float8", "double", ["'-0'", "0.1"]),
    ("float8", "float", ["'-0'", "0.1"]),
    ("float8", "double(8,2)", ["1.005", "2.675", "0.125"]),
    ("boolean", "tinyint(1)", ["true", "false"]),
    ("boolean", "bit(1)", ["true", "false"]),
    ("text", "tinyint(1)", ["'true'", "'0'"]),
    ("text", "char(5)", ["'a  '", "' '"]),
    ("text", "date", ["'20240102'", "'0000-00-00'", "'2024-05-00'"]),
    ("text", "datetime(1)", ["'2024-01-02 03:04:05.678'", "'2024-00-02 03:04:05.678'"]),
    ("float8", "float(8,2)", ["1.005", "-2.675", "-0.001"]),
    ("text", "set('a','b')", ["'b,a'", "''"]),
    ("text", "json", ["""'{"bb":1e2,  "a":1.50}'"""]),
    ("char(4)", "varchar(9)", ["'a'"]),
    ("bytea", "binary(4)", ["'\\xff00'", "''"]),
    ("int[]", "text", ["'{1,NULL}'"]),
    ("int", "year", ["2024"]),
]
MYSQL_TO_MYSQL = [
    ("datetime(6)", "datetime(2)", [*MOMENTS, "'0000-00-00'"]),
    ("date", "datetime", ["'2024-05-00'", "'0000-00-00'", "'2024-05-01'"]),
    ("datetime(3)", "varchar(40)", [*MOMENTS, "'0000-00-00'", "'2024-00-01 03:04:05'"]),
    ("date", "varchar(40)", ["'2024-05-01'", "'0000-00-00'", "'2024-05-00'"]),
    ("datetime", "date", ["'2024-05-01'", "'0000-00-00'", "'2024-05-00'"]),
    ("datetime", "timestamp NULL", ["'2024-05-01'", "'0000-00-00'"]),
    ("timestamp(6) NULL", "timestamp(0) NULL", [MOMENTS[0], "'0000-00-00'"]),
    ("timestamp(6) NULL", "datetime(6)", [MOMENTS[0], "'0000-00-00'"]),
    ("time(6)", "time(0)", ["'-03:04:05.5'"]),
    ("decimal(8,2)", "decimal(12,4) zerofill", ["1.5"]),
]
POSTGRESQL_TO_POSTGRESQL = [
    ("numeric(8,4)", "numeric(8,2)", ["1.005", "'NaN'"]),
    ("numeric(8,2)", "numeric", ["1.5", "'NaN'"]),
    ("timestamp", "timestamp(0)", MOMENTS),
    ("date", "timestamp", ["'2024-01-02'"]),
    ("json", "jsonb", ["""'{"b":1, "a":2}'"""]),
    ("int[]", "bigint[]", ["'{1,2}'"]),
]
INTO_SQLITE = [
    ("numeric(20,2)", "decimal(20,2)", ["1.50", "123456789012345678"]),
    ("numeric(9,2)", "real", ["1.50"]),
    ("numeric", "text", ["1.50", "'NaN'"]),
    ("float8", "real", ["'-0'", "'Infinity'", "0.1"]),
    ("float8", "text", ["1e300", "1"]),
    ("float4", "real", ["0.1"]),
    ("boolean", "boolean", ["true"]),
    ("timestamp", "datetime", [*MOMENTS, "'infinity'"]),
    ("timestamptz", "datetime", MOMENTS),
    ("timestamptz", "text", MOMENTS),
    ("date", "date", ["'2024-01-02'"]),
    ("time", "time", ["'03:04:05.5'"]),
    ("text", "decimal(5,2)", ["'1.50'", "''"]),
    ("int", "text", ["7"]),
    ("bit(3)", "text", ["'010'"]),
    ("bit(3)", "integer", ["'010'"]),
    ("bytea", "blob", ["'\\xff'", "''"]),
]


def _fill(source, target, cases):
    source.execute(
        f"CREATE TABLE a (id int PRIMARY KEY, {', '.join(f'c{n} {c[0]}' for n, c in enumerate(cases))})"
    )
    target.execute(
        f"CREATE TABLE b (id int PRIMARY KEY, {', '.join(f'c{n} {c[1]}' for n, c in enumerate(cases))})"
    )
    for row in range(5):
        values = (case[2][row] if row < len(case[2]) else "NULL" for case in cases)
        source.execute(f"INSERT INTO a VALUES ({row}, {', '.join(values)})")


@pytest.mark.parametrize(
    ("ours", "theirs", "cases"),
    [
        ("mysql", "postgresql", MYSQL_TO_POSTGRESQL),
        ("postgresql", "mysql", POSTGRESQL_TO_MYSQL),
        ("mysql", "mysql", MYSQL_TO_MYSQL),
        ("postgresql", "postgresql", POSTGRESQL_TO_POSTGRESQL),
        ("postgresql", "sqlite", INTO_SQLITE),
    ],
)
def test_what_a_job_intends_is_no_failure(request, ours, theirs, cases):
    source, target = request.getfixturevalue(ours), request.getfixturevalue(theirs)
    if ours == "mysql":
        source.execute("SET sql_mode = ''")
    _fill(source, target, cases)
    session = ["SET sql_mode = ''"] if theirs == "mysql" else []  # MySQL's default takes no zero date
    writer = plugin(target, "writer", "b", allowRounding=True, session=session)
    job = job_of((plugin(source, "reader", "a"), writer))
    run(job)
    verdict = verified_job(job)
    assert verdict.error is None, printed(verdict)
    assert verdict.tables[0].target_rows == 5


def test_a_loss_that_the_column_did_not_force_is_a_difference(mysql, postgresql):
    mysql.execute(
        "CREATE TABLE a (id int PRIMARY KEY, at datetime(6), amount decimal(9,4), big bigint, note text);"
        "INSERT INTO a VALUES (1, '2024-01-02 03:04:05.678', 1.2345, 70000, '{\"a\": 1}')"
    )
    postgresql.execute(
        "CREATE TABLE b (id int, at timestamp(3), amount numeric(9,3), big smallint, note jsonb);"
        "INSERT INTO b VALUES (1, '2024-01-02 03:04:05', 1.23, NULL, '{\"a\": \"1\"}')"
    )
    [table] = verified_job(job_of((plugin(mysql, "reader", "a"), plugin(postgresql, "writer", "b")))).tables
    assert [(cell.column, cell.source, cell.target) for cell in table.examples[0].cells] == [
        ("at", "2024-01-02 03:04:05.678", "2024-01-02 03:04:05"),
        ("amount", "1.2345", "1.23"),
        ("big", "70000", "NULL"),
        ("note", "'{\"a\": 1}'", '\'{"a": "1"}\''),
    ]


def test_the_job_says_what_is_read_and_none_of_its_statements_run(sqlite, other_sqlite):
    sqlite.execute(
        "CREATE TABLE t_0 (id int, name text); CREATE TABLE t_1 (id int, name text);"
        "INSERT INTO t_0 VALUES (1, 'a'), (2, 'b'), (-1, 'no'); INSERT INTO t_1 VALUES (3, 'c')"
    )
    other_sqlite.execute(
        "CREATE TABLE whole (day text, name text, id int PRIMARY KEY); CREATE TABLE log (n int);"
        "CREATE TABLE sums (n int, twice int GENERATED ALWAYS AS (2 * n))"
    )
    statements = {"preSql": ["DELETE FROM whole"], "postSql": ["INSERT INTO log VALUES (1)"]}
    padding = connector("dx_pad", columnIndex=1, paras=["l", "3", "x"])
    job = job_of(
        (
            plugin(sqlite, "reader", ["t_[0-1]"], ["id", "name", "'monday'"], where="id > 0"),
            plugin(other_sqlite, "writer", "whole", ["id", "name", "day"], **statements),
            padding,
        ),
        (
            plugin(sqlite, "reader", "", [], querySql="SELECT sum(id) FROM t_0"),
            plugin(other_sqlite, "writer", "sums"),
        ),
    )
    run(job)
    other_sqlite.execute("UPDATE whole SET name = 'c' WHERE id = 3")
    before = other_sqlite.path.read_bytes()
    [(name, table)] = differing(verified_job(job)).items()
    assert (name, findings(table), table.source_rows) == ("whole", [("changed", "3", "name")], 3)
    assert other_sqlite.path.read_bytes() == before


def test_an_upsert_keeps_any_one_row_of_a_key(sqlite, other_sqlite):
    sqlite.execute(
        "CREATE TABLE a (id int, n int); INSERT INTO a VALUES (1, 1), (1, 2), (2, 1), (2, 2), (3, 3)"
    )
    other_sqlite.execute(
        "CREATE TABLE b (id int PRIMARY KEY, n int); INSERT INTO b VALUES (1, 2), (2, 9), (4, 4)"
    )
    job = job_of((plugin(sqlite, "reader", "a"), plugin(other_sqlite, "writer", "b", writeMode="replace")))
    [table] = verified_job(job, ignores_extra=True).tables
    assert findings(table) == [("changed", "2", "n"), ("missing", "3")]
    assert (table.changed, table.missing, table.extra) == (1, 1, 0)


def test_an_upsert_keeps_every_row_whose_key_is_null(sqlite, other_sqlite):
    sqlite.execute(
        "CREATE TABLE a (code int, n int); INSERT INTO a VALUES (1, 1), (NULL, 2), (NULL, 3), (NULL, 3)"
    )
    other_sqlite.execute("CREATE TABLE b (code int UNIQUE, n int); INSERT INTO b VALUES (1, 1), (NULL, 3)")
    job = job_of((plugin(sqlite, "reader", "a"), plugin(other_sqlite, "writer", "b", writeMode="replace")))
    [table] = verified_job(job).tables
    assert findings(table) == [("missing", "NULL", "2"), ("missing", "NULL", "3")]
    assert (table.changed, table.missing, table.extra) == (0, 2, 0)


def test_a_row_that_cannot_be_read_is_no_success(sqlite, tmp_path):
    (tmp_path / "in.csv").write_text("1\nx\n")
    sqlite.execute("CREATE TABLE b (id int); INSERT INTO b VALUES (1)")
    reader = connector("txtfilereader", path=str(tmp_path / "in.csv"), column=[{"index": 0, "type": "long"}])
    verdict = verified_job(job_of((reader, plugin(sqlite, "writer", "b")), errorLimit={"record": 5}))
    assert verdict.tables[0].problems == ["1 row of the source could not be read and compared"]
    assert verdict.error
    assert verdict.rejected_file


def test_files_are_read_back_as_they_were_written(postgresql, tmp_path):
    postgresql.execute(
        "CREATE TABLE a"
        "(id int PRIMARY KEY, name text, at timestamptz, day date, x float8, n numeric, b bytea);"
        "INSERT INTO a VALUES (1, ' null', '2024-01-02 03:04:05.5', '2024-01-02', '-0', 1.50, 'ab'),"
        "(2, 'nulls', NULL, NULL, 'NaN', 1e30, ''), (3, '', NULL, NULL, 0.1, NULL, NULL),"
        "(4, '\"é\\', NULL, NULL, 1, 1, '')"
    )
    types = ("bigint", "string", "timestamp", "date", "float", "decimal(38,1)", "binary")
    declared = [{"name": f"c{n}", "type": each} for n, each in enumerate(types)]
    hdfs = {"defaultFS": "file:///", "column": declared, "createPath": True}
    writers = [
        ("txtfilewriter", {"fieldDelimiter": "||", "dateFormat": "yyyy/MM", "header": ["a||b"]}),
        ("txtfilewriter", {"escapeChar": "\\", "nullFormat": "\\N"}),
        ("txtfilewriter", {"nullFormat": ""}),
        (
            "txtfilewriter",
            {"fileFormat": "csv", "compress": "gzip", "encoding": "GBK", "byteEncoding": "hex"},
        ),
        ("txtfilewriter", {"fileFormat": "csv", "nullFormat": "", "csvWriterConfig": {"escapeMode": 2}}),
        ("jsonfilewriter", {}),
        ("parquetwriter", {}),
        *(
            ("hdfswriter", {**hdfs, "fileType": each, "fieldDelimiter": "\t"})
            for each in ("text", "orc", "parquet")
        ),
    ]
    job = job_of(
        *(
            (
                plugin(postgresql, "reader", "a"),
                connector(name, path=str(tmp_path), fileName=f"f{n}", **options),
            )
            for n, (name, options) in enumerate(writers)
        )
    )
    run(job)
    postgresql.execute("UPDATE a SET name = '\"É\\' WHERE id = 4")
    tables = verified_job(job).tables
    found = [(kind, key.strip("'"), *names) for table in tables for kind, key, *names in findings(table)]
    assert found == [("changed", "4", "name")] * len(writers)


@pytest.mark.parametrize(
    ("writer", "phrase"),
    [
        (connector("streamwriter"), "cannot read back what streamwriter writes"),
        (connector("txtfilewriter", path="/x", fileName="f", fileFormat="sql", table="t"), "sql scripts"),
        (
            connector("txtfilewriter", path="/x", fileName="f", delimiterReplacement=" "),
            "replaced delimiters",
        ),
        (connector("txtfilewriter", path="/no/such/folder", fileName="f"), "does not exist"),
    ],
)
def test_what_cannot_be_read_back_is_refused(sqlite, writer, phrase):
    with pytest.raises(ConfigError, match=phrase):
        verified_job(job_of((plugin(sqlite, "reader", "a"), writer)))
