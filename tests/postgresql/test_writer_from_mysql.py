"""MySQL's types into their PostgreSQL counterparts."""

import pytest

from tests.jobs import job

# MySQL's type and a literal, then PostgreSQL's type and what it prints.
PAIRS = [
    ("TINYINT(1)", "7", "smallint", "7"),
    ("TINYINT(1)", "1", "boolean", "true"),
    ("BIGINT UNSIGNED", "18446744073709551615", "numeric(20)", "18446744073709551615"),
    ("DECIMAL(65,30)", "-1e-30", "numeric", f"-0.{'0' * 29}1"),
    ("DECIMAL(12,2)", "1234.50", "numeric(12,2)", "1234.50"),
    ("FLOAT", "0.1", "real", "0.1"),
    ("BIT(8)", "5", "bit(8)", "00000101"),
    ("BIT(8)", "255", "smallint", "255"),
    ("YEAR", "2031", "integer", "2031"),
    ("DATE", "'0000-00-00'", "date", None),
    ("DATETIME(6)", "'2031-02-03 04:05:06.123456'", "timestamp", "2031-02-03 04:05:06.123456"),
    ("TIMESTAMP NULL", "'2031-07-01 12:00:00'", "timestamptz", "2031-07-01 04:00:00+00"),
    ("TIME", "'-838:59:59'", "interval", "-838:59:59"),
    ("VARCHAR(9)", "'Zürich'", "varchar(6)", "Zürich"),
    ("JSON", "'{\"a\":1}'", "jsonb", '{"a": 1}'),
    ("BLOB", "x'00ff'", "bytea", "\\x00ff"),
]


@pytest.mark.parametrize("mode", ["insert", "update (c0)"])
def test_mysql_values_arrive(cli, mysql, postgresql, mode):
    sources, literals, targets, printed = zip(*PAIRS, strict=True)
    mysql.execute("SET time_zone = '+08:00', sql_mode = ''")
    mysql.execute(f"CREATE TABLE t ({', '.join(f'c{n} {name}' for n, name in enumerate(sources))})")
    mysql.execute(f"INSERT INTO t VALUES ({', '.join(literals)})")
    columns = ", ".join(f"c{n} {name}" for n, name in enumerate(targets))
    postgresql.execute(f"CREATE TABLE t ({columns}, PRIMARY KEY (c0))")
    cli.run(job(mysql.reader("t"), postgresql.writer("t", writeMode=mode))).succeeded()
    assert postgresql.rows(f"SELECT {', '.join(f'c{n}::text' for n in range(len(PAIRS)))} FROM t") == [
        printed
    ]
