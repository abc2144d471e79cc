"""A server's unusual defaults neither stall a run nor change what it moves."""

import pytest

from tests.jobs import job, printed
from tests.mysql.server import TEST_OPTIONS, server_program, throwaway_server


@pytest.mark.releases
def test_reads_do_not_wait_for_open_writes_on_mysql_without_autocommit(cli):
    options = ("--autocommit=0", "--transaction-isolation=SERIALIZABLE", "--innodb-lock-wait-timeout=1")
    with (
        throwaway_server(*TEST_OPTIONS, *options, tls=False, program=server_program("mysql-9")) as server,
        server.database() as source,
        server.database() as target,
    ):
        source.execute("""CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2);
            COMMIT; START TRANSACTION; UPDATE t SET v = 3""")
        cli.copy(source, target, "--incremental", "v").succeeded()
        assert target.rows("SELECT * FROM t") == [(1, 1), (2, 2)]
        reader = source.reader(querySql="SELECT SUM(v), @@autocommit FROM t")
        assert cli.run(job(reader, printed())).succeeded().stdout == "3\t1\n"


@pytest.mark.releases
def test_a_key_that_mysql_generates_and_hides_is_copied(cli):
    options = ("--sql-generate-invisible-primary-key", "--show-gipk-in-create-table-and-information-schema=0")
    with (
        throwaway_server(*TEST_OPTIONS, *options, tls=False, program=server_program("mysql-9")) as server,
        server.database() as source,
        server.database() as target,
    ):
        source.execute("CREATE TABLE t (v int); INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE v = 1")
        cli.copy(source, target, "--verify").succeeded()
        assert target.rows("SELECT my_row_id, v FROM t") == [(2, 2)]
