"""Jobs through PgBouncer work in session mode, and are refused in the others before anything is set."""

import threading
from contextlib import ExitStack, contextmanager

import psycopg
import pyarrow as pa
import pytest

import fastdatax
from tests.jobs import constant_rows, discard, job
from tests.postgresql.server import pgbouncer_for

pytestmark = pytest.mark.releases

REFUSAL = "through a pool in session mode"
SETTINGS = """
SELECT name, setting FROM pg_settings WHERE source = 'session'
  AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'standard_conforming_strings')
UNION ALL SELECT name, statement FROM pg_prepared_statements
UNION ALL SELECT locktype, mode FROM pg_locks WHERE locktype = 'advisory'
"""


@pytest.fixture
def source(new_database):
    database = new_database("postgresql")
    database.execute("""
        CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents SELECT generate_series(1, 60000);
        CREATE TABLE children (parent int REFERENCES parents); INSERT INTO children VALUES (1); ANALYZE
    """)
    return database


def other_client(database):
    """Connects as an application would, and sets nothing."""

    return psycopg.connect(database.location, autocommit=True, prepare_threshold=None)


def left_behind(database, sessions=6):
    """What that many of the pool's sessions have been set to."""
    with ExitStack() as stack:
        clients = [stack.enter_context(other_client(database)) for _ in range(sessions)]
        for client in clients:
            client.execute("BEGIN")
        return [row for client in clients for row in client.execute(SETTINGS)]


@contextmanager
def traffic(database, clients):
    """Other clients that run short transactions without pause."""
    done = threading.Event()

    def work():
        with other_client(database) as client:
            while not done.is_set():
                client.execute("SELECT pg_sleep(random() / 200)")

    threads = [threading.Thread(target=work) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def test_every_interface_refuses_transaction_mode_and_sets_nothing(cli, new_database, source):
    target = new_database("postgresql")
    target.execute("CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (0)")
    with pgbouncer_for(source.server, "transaction") as pooler:
        pooled_source, pooled_target = source.through(pooler), target.through(pooler)
        cli.copy(source, pooled_target, "--if-exists", "append").failed(REFUSAL)
        cli.copy(pooled_source, target, "--if-exists", "append").failed(REFUSAL)
        for family in ("postgresql", "greenplum"):
            reader = pooled_source.reader("parents") | {"name": f"{family}reader"}
            writer = pooled_target.writer("parents", preSql=["TRUNCATE parents"]) | {
                "name": f"{family}writer"
            }
            cli.run(job(reader, discard())).failed(REFUSAL)
            cli.run(job(constant_rows(1, "1"), writer)).failed(REFUSAL)
        with pytest.raises(fastdatax.FastdataxError, match=REFUSAL):
            fastdatax.write(
                pa.table({"id": [1]}), pooled_target.location, table="parents", if_exists="append"
            )
        assert left_behind(pooled_source) == left_behind(pooled_target) == []
    assert target.rows("SELECT id FROM parents") == [(0,)]


@pytest.mark.parametrize(
    ("mode", "clients", "settings"),
    [
        ("statement", 0, {}),
        ("transaction", 0, {"server_round_robin": 1, "min_pool_size": 2}),
        ("transaction", 3, {}),
        ("transaction", 3, {"default_pool_size": 1}),
    ],
)
def test_shared_sessions_are_noticed_however_the_pool_deals_them(source, mode, clients, settings):
    with pgbouncer_for(source.server, mode, **settings) as pooler, traffic(source.through(pooler), clients):
        for _ in range(20):
            with pytest.raises(fastdatax.FastdataxError, match=REFUSAL):
                fastdatax.read(source.through(pooler).location, table="children")


@pytest.mark.parametrize("settings", [{}, {"server_reset_query": ""}])
def test_session_mode_works_and_leaves_nothing_set(cli, new_database, source, settings):
    target = new_database("postgresql")
    with pgbouncer_for(source.server, "session", **settings) as pooler:
        pooled_source, pooled_target = source.through(pooler), target.through(pooler)
        cli.copy(pooled_source, pooled_target, "--verify", "--channels", 2).succeeded()
        reader = pooled_source.reader("children") | {"name": "greenplumreader"}
        cli.run(job(reader, pooled_target.writer("children") | {"name": "greenplumwriter"})).succeeded()
        assert left_behind(pooled_source) == left_behind(pooled_target) == []
    assert target.rows("SELECT (SELECT count(*) FROM parents), count(*) FROM children") == [(60000, 2)]


def test_session_mode_works_with_a_pool_of_one(cli, source):
    with pgbouncer_for(source.server, "session", default_pool_size=1) as pooler:
        assert cli.run(job(source.through(pooler).reader("children"), discard())).succeeded()
