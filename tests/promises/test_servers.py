"""The servers that people run: their versions, their defaults and their own features."""

from pathlib import Path

import pytest
from pyarrow import orc

from tests.jobs import constant_rows, discard, job, printed
from tests.mysql import server as mysql_servers
from tests.postgresql import server as postgresql_servers
from tests.releases.fetch import program
from tests.releases.servers import release
from tests.servers import Database

ORDERS = (Path(__file__).parents[2] / "bench/orders.sql").read_text()
ORDER_SUMS = """SELECT COUNT(*), SUM(id), SUM(amount), SUM(weight), MAX(created_at), COUNT(note),
    SUM(OCTET_LENGTH(city)) FROM orders"""


def named(name, connector):
    return connector | {"name": name}


def own_mysql(name, *options, tls=False):
    program = mysql_servers.server_program(name)
    return mysql_servers.throwaway_server(*mysql_servers.TEST_OPTIONS, *options, tls=tls, program=program)


@pytest.mark.releases
def test_orders_go_from_mysql_to_postgresql_18_and_back(cli, new_database):
    first, second, third = map(new_database, ("mysql-9", "postgresql-18", "mysql-9"))
    # MySQL 9.6 moved MD5 and SHA1 into a component.
    orders = ORDERS.replace("MD5(seq)", "LEFT(SHA2(seq, 256), 32)").replace("SHA1(seq)", "SHA2(seq, 224)")
    first.execute(orders.replace("3000000", "100000") + "ANALYZE TABLE orders")
    there = cli.copy(first, second, "--verify", "--channels", 2, "--consistency", "lock").succeeded()
    second.execute("ANALYZE orders")
    back = cli.copy(second, third, "--verify", "--channels", 2).succeeded()
    assert there.report["tasks"] > 1 < back.report["tasks"]
    assert first.rows(ORDER_SUMS) == second.rows(ORDER_SUMS) == third.rows(ORDER_SUMS)


@pytest.mark.releases
@pytest.mark.parametrize("hypergraph", ["off", "on"])
def test_mysql_9_tables_and_views_are_split(cli, new_database, hypergraph):
    source = new_database("mysql-9")
    source.execute("""CREATE TABLE t (id int PRIMARY KEY) SELECT seq AS id FROM seq_1_to_99999;
        ANALYZE TABLE t; CREATE VIEW v AS SELECT id FROM t""")
    session = [f"SET optimizer_switch = 'hypergraph_optimizer={hypergraph}'"]
    for reader in (source.reader("t", session=session), source.reader("v", session=session, splitPk="id")):
        report = cli.run(job(reader, discard(), 2, consistency="none")).succeeded().report
        assert (report["tasks"] > 1, report["records_written"]) == (True, 99999)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mariadbd", ["--max-statement-time=0.2", "--idle-transaction-timeout=1", "--sql-mode=ORACLE"]),
        pytest.param("mysql-9", ["--max-execution-time=200"], marks=pytest.mark.releases),
        pytest.param("mysql-5.7", ["--max-execution-time=200"], marks=pytest.mark.releases),
    ],
)
def test_a_mysql_servers_limits_do_not_cut_or_change_a_read(cli, name, options):
    limits = ["--max-join-size=2", "--group-concat-max-len=4", "--completion-type=RELEASE"]
    with (
        own_mysql(name, *options, *limits, "--transaction-isolation=READ-UNCOMMITTED") as server,
        server.database() as source,
        server.database() as target,
    ):
        source.execute("""
            CREATE TABLE a (id int PRIMARY KEY, b int, c int); INSERT INTO a (id) VALUES (1), (2), (3);
            CREATE TABLE b LIKE a; SET GLOBAL sql_select_limit = 1, GLOBAL sql_safe_updates = 1
        """)
        cli.copy(source, target, "--verify").succeeded()
        assert target.rows("SELECT id FROM a") == [(1,), (2,), (3,)]
        assert target.rows("SELECT id, b, c FROM b") == []
        slow = "SELECT id, SLEEP(0.1), (SELECT GROUP_CONCAT(id ORDER BY id) FROM a) AS ids FROM a ORDER BY id"
        expected = "".join(f"{number}\t0\t1,2,3\n" for number in (1, 2, 3))
        reader = source.reader(querySql=slow)
        assert cli.run(job(named("drdsreader", reader), printed())).succeeded().stdout == expected
        source.execute("START TRANSACTION; INSERT INTO a (id) VALUES (4)")
        assert cli.run(job(reader, printed())).succeeded().stdout == expected


@pytest.mark.parametrize("plugin", ["mysqlreader", "drdsreader"])
def test_a_recursive_query_that_mariadb_cuts_short_fails(cli, mariadb, plugin):
    query = "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 2000) SELECT n FROM r"
    cli.run(job(named(plugin, mariadb.reader(querySql=query)), discard())).failed("max_recursive_iterations")


@pytest.mark.parametrize("name", ["mysql", release("mysql-5.7")])
@pytest.mark.parametrize(
    ("plugin", "items"), [("mysqlreader", "v"), ("mysqlreader", "v, v"), ("drdsreader", "v")]
)
def test_a_code_that_unicode_lacks_does_not_arrive_as_a_question_mark(cli, new_database, name, plugin, items):
    source = new_database(name)
    source.execute("CREATE TABLE t (v varchar(9) CHARSET gbk); INSERT INTO t VALUES ('杭州?'), (NULL)")
    definition = job(named(plugin, source.reader(querySql=f"SELECT {items} FROM t ORDER BY 1")), printed())
    assert "杭州?" in cli.run(definition).succeeded().stdout
    source.execute("INSERT INTO t VALUES (_gbk x'a140')")
    assert "?" not in cli.run(definition).failed("no Unicode equivalent").stdout


def test_a_float_that_a_relative_would_round_is_refused(cli, mysql):
    mysql.execute("CREATE TABLE t (f float); INSERT INTO t VALUES (1234567.5)")
    rounded, exact = (mysql.reader(querySql=f"SELECT {item} FROM t") for item in ("f", "f + 0e0"))
    cli.run(job(named("drdsreader", rounded), printed())).failed("Add 0e0")
    assert cli.run(job(named("drdsreader", exact), printed())).succeeded().stdout == "1234567.5\n"


def test_a_postgresql_databases_limits_do_not_cut_or_change_a_read(cli, postgresql):
    for setting in ("statement_timeout = 200", "IntervalStyle = sql_standard"):
        postgresql.execute(f"ALTER DATABASE {postgresql.name} SET {setting}")
    reader = postgresql.reader(querySql="SELECT interval '-1 day -2 hours' FROM pg_sleep(0.3)")
    for plugin in ("postgresqlreader", "greenplumreader"):
        assert cli.run(job(named(plugin, reader), printed())).succeeded().stdout == "-1 days -02:00:00\n"


def test_tls_with_only_rsa_key_exchange(cli):
    options = ["--tls-version=TLSv1.2", "--ssl-cipher=AES256-SHA"]
    with own_mysql("mariadbd", *options, tls="rsa") as server, server.database() as source:
        url = source.url(sslMode="VERIFY_CA", sslCa=server.ca_file)
        reader = source.reader(querySql="SHOW SESSION STATUS LIKE 'Ssl_cipher'", url=url)
        assert cli.run(job(reader, printed())).succeeded().stdout == "Ssl_cipher\tAES256-SHA\n"


@pytest.mark.releases
def test_tls_1_1_serves_only_those_who_do_not_require_tls(cli):
    with own_mysql("mysql-5.7", "--tls-version=TLSv1.1", tls="rsa") as server, server.database() as source:
        query = "SHOW SESSION STATUS LIKE 'Ssl_version'"
        run = cli.run(job(source.reader(querySql=query), printed())).succeeded()
        assert run.stdout == "Ssl_version\tTLSv1.1\n"
        requiring = source.reader(querySql=query, url=source.url(sslMode="REQUIRED"))
        cli.run(job(requiring, printed())).failed("TLS 1.2 or later")


@pytest.mark.parametrize(
    ("version", "refusal"),
    [("5.6.51-log", "MySQL 5.6.51"), ("10.2.44-MariaDB", "MariaDB 10.2.44"), ("5.6.29-TDDL-5.4", "")],
)
def test_an_old_mysql_is_refused_by_name_and_a_relative_is_not(cli, version, refusal):
    with own_mysql("mariadbd", f"--version={version}") as server:
        reader = Database(server, "mysql", None).reader(querySql="SELECT 1")
        run = cli.run(job(reader, discard()))
        assert run.failed(refusal, "too old", "MySQL 5.7") if refusal else run.succeeded()
        cli.run(job(named("dorisreader", reader), discard())).succeeded()


@pytest.mark.releases
def test_postgresql_10_is_refused_by_name_except_as_a_relative(cli, new_database):
    with postgresql_servers.throwaway_server(tls=False, program=program("postgresql-10")) as server:
        old = Database(server, "postgres", None)
        cli.copy(new_database("sqlite"), old).failed("is PostgreSQL 10.", "Use PostgreSQL 11 or later")
        cli.run(job(named("greenplumreader", old.reader(querySql="SELECT 1")), discard())).succeeded()


@pytest.mark.releases
def test_nulls_under_a_not_null_that_is_not_valid_are_read(cli, new_database):
    source, target = new_database("postgresql-18"), new_database("postgresql-18")
    source.execute("""
        CREATE TABLE t (k int UNIQUE);
        INSERT INTO t SELECT nullif(n % 10, 0) * 0 + n FROM generate_series(1, 60000) n;
        ALTER TABLE t ADD CONSTRAINT needed NOT NULL k NOT VALID; ANALYZE t
    """)
    target.execute("CREATE TABLE t (k int)")
    definition = job(
        source.reader("t", splitPk="k"), target.writer("t", preSql="TRUNCATE t"), 2, consistency="none"
    )
    for flags in ([], ["--resume"]):
        assert cli.run(definition, *flags).succeeded().report["tasks"] > 1
        assert target.rows("SELECT count(*), count(k) FROM t") == [(60000, 54000)]


def test_row_security_fails_a_read_through_a_relatives_plugin(cli, postgresql):
    postgresql.execute("""
        CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); GRANT SELECT ON t TO PUBLIC;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON t USING (n = 1)
    """)
    role = "SET ROLE pg_monitor"
    for plugin, source in [
        ("greenplumreader", {"table": "t", "session": [role]}),
        ("gaussdbreader", {"querySql": "SELECT n FROM t", "session": ["RESET ALL", role]}),
    ]:
        cli.run(job(named(plugin, postgresql.reader(**source)), printed())).failed("BYPASSRLS")
    accepting = named("kingbaseesreader", postgresql.reader("t", session=[role, "SET row_security = on"]))
    assert cli.run(job(accepting, printed())).succeeded().stdout == "1\n"


def test_a_standby_is_a_source_except_for_its_unlogged_tables(cli, new_database):
    target = new_database("postgresql")
    starting = postgresql_servers.throwaway_server(*postgresql_servers.TEST_OPTIONS, tls=False)
    with starting as primary, primary.database() as source:
        source.execute("""
                CREATE TABLE a (id serial PRIMARY KEY); INSERT INTO a SELECT generate_series(1, 60000);
                CREATE UNLOGGED TABLE b (id serial); INSERT INTO b VALUES (1); ANALYZE;
                CREATE TABLE c (id int) PARTITION BY LIST (id);
                CREATE UNLOGGED TABLE c1 PARTITION OF c DEFAULT
            """)
        with postgresql_servers.standby_of(primary) as standby:
            replica = source.through(standby)
            for excluded in ("b", "c"):
                cli.copy(replica, target, "--exclude", excluded).failed("unlogged", "primary")
                assert target.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
            cli.run(job(replica.reader("b"), discard())).failed("unlogged", "primary")
            cli.copy(replica, target, "--table", "a", "--verify", "--channels", 2).succeeded()
            cli.copy(target, replica, "--if-exists", "replace").failed("is read-only")
    assert target.rows("SELECT count(*) FROM a") == [(60000,)]


def test_a_byte_that_is_not_utf8_passes_between_sql_ascii_databases(cli, new_database):
    source, target = (new_database("postgresql", encoding="SQL_ASCII") for _ in range(2))
    source.execute(r"""
        CREATE TABLE t (id int PRIMARY KEY, a text, b varchar(4), c text[], d json);
        INSERT INTO t VALUES (1, E'caf\351', E'caf\351', ARRAY[E'\351'], E'"\351"'), (2, 'é', NULL, '{}', '1')
    """)
    cli.copy(source, target, "--verify").succeeded()
    stored = "SELECT convert_to(t::text, 'SQL_ASCII') FROM t ORDER BY id"
    assert target.rows(stored) == source.rows(stored)
    run = cli.run(job(source.reader("t", column=["a"]), printed())).failed()
    assert (run.stdout, [row["values"] for row in run.rejected] != []) == ("é\n", True)


@pytest.mark.parametrize("plugin", ["greenplumwriter", "gaussdbwriter"])
def test_a_row_that_a_relatives_trigger_drops_is_counted(cli, postgresql, plugin):
    postgresql.execute("""
        CREATE TABLE t (v text);
        CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER lose BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION lose()
    """)
    run = cli.run(job(constant_rows(3), named(plugin, postgresql.writer("t")))).succeeded()
    assert run.report["tallies"] == {"rows_skipped_by_triggers_or_rules": 3}


def test_tables_without_snapshots_are_not_said_to_be_of_one_moment(cli, mysql, new_database):
    mysql.execute("CREATE TABLE a (id int) ENGINE = MyISAM; CREATE TABLE b (id int) ENGINE = MyISAM")
    run = cli.copy(mysql, new_database("sqlite"), "--channels", 2).succeeded()
    assert "read as of its own moment" in run.stderr
    assert run.stderr.count("as of one moment") == run.stderr.count("not read as of one moment")


def test_orc_files_have_a_writer_version_that_hive_2_1_accepts(cli, tmp_path):
    """It indexes an array with any version but Integer.MAX_VALUE, which is field 6 of the postscript."""
    (tmp_path / "t.csv").write_text("n\n1\n")
    cli.copy(tmp_path / "t.csv", tmp_path / "out", "--format", "orc").succeeded()
    [path] = (tmp_path / "out").rglob("*.orc")
    content = path.read_bytes()
    assert b"\x30\xff\xff\xff\xff\x07" in content[-1 - content[-1] : -1]
    assert orc.read_table(path).to_pylist() == [{"n": 1}]


@pytest.mark.parametrize(("plugin", "engine"), [("mysqlreader", "MyISAM"), ("drdsreader", "InnoDB")])
def test_a_job_that_would_read_its_own_rows_is_refused(cli, mysql, plugin, engine):
    for table in "ab":
        mysql.execute(f"CREATE TABLE {table} (n int) ENGINE = {engine}; INSERT INTO {table} VALUES (1)")
    cli.run(job(named(plugin, mysql.reader(["a", "b"])), mysql.writer("b"))).failed("both source and target")
    crossed = job(named(plugin, mysql.reader(["a", "b"])), mysql.writer(["b", "a"]))
    cli.run(crossed).failed("both source and target")
    assert mysql.rows("SELECT n FROM b") == [(1,)]
