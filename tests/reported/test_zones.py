from tests.jobs import job
from tests.mysql.server import TEST_OPTIONS, throwaway_server


def test_a_source_in_another_zone_shifts_nothing(postgresql, cli, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Shanghai")
    with throwaway_server(*TEST_OPTIONS, tls=False) as server, server.database() as mysql:
        monkeypatch.setenv("TZ", "UTC")
        mysql.execute("CREATE TABLE t (a DATETIME, b TIMESTAMP)")
        mysql.execute("INSERT INTO t VALUES ('2031-07-01 12:00:00', '2031-07-01 12:00:00')")
        postgresql.execute("CREATE TABLE t (a timestamp, b timestamptz)")
        cli.run(job(mysql.reader("t"), postgresql.writer("t"))).succeeded()
    assert postgresql.rows("SELECT a::text, b::text FROM t") == [
        ("2031-07-01 12:00:00", "2031-07-01 04:00:00+00")
    ]
