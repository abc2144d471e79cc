"""Puts PostgreSQL readers on one exported snapshot."""

from collections.abc import Sequence
from contextlib import closing
from operator import methodcaller

from fastdatax.connectors.contract import Readers
from fastdatax.connectors.postgresql.connection import Connection
from fastdatax.connectors.postgresql.dialect import PostgresqlDialect
from fastdatax.connectors.sql.dialect import Connections
from fastdatax.connectors.sql.query import Query
from fastdatax.connectors.sql.splitter import Obstacle
from fastdatax.errors import ConfigError


def share(
    readers: Readers, connections: Connections[PostgresqlDialect], queries: Sequence[Query]
) -> Obstacle | None:
    """The exporting transaction ends here: by then each reader holds the snapshot and the locks itself."""
    with closing(connections):
        for login in dict.fromkeys(query.login for query in queries):
            database = connections[login]
            tables = [query.table for query in queries if query.login == login]
            try:
                # At this level the export takes a new snapshot, so no TRUNCATE fits between it and the locks.
                database.query("BEGIN ISOLATION LEVEL READ COMMITTED")
                database.query(_locking(tables))
                ((name,),) = database.query("SELECT pg_catalog.pg_export_snapshot()")
            except ConfigError as error:
                return Obstacle(f"the server cannot export a snapshot: {error.cause}")
            failures = readers.ask(methodcaller("join_snapshot", login, name, tables)) or ()
            if failure := next(filter(None, failures), ""):
                return Obstacle(f"the readers cannot share a snapshot: {failure}")
    return None


def pin(readers: Readers, query: Query) -> None:
    readers.ask(methodcaller("pin", query.login))


def begin(connection: Connection) -> None:
    connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")


def join(connection: Connection, name: str, tables: Sequence[str]) -> None:
    [(patience,)] = connection.run("SHOW lock_timeout")
    literal = name.replace("'", "''")
    connection.run(f"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{literal}'")
    # Behind an ALTER that waits for the exporter, this would wait for ever.
    connection.run(f"SET LOCAL lock_timeout = '1s'; {_locking(tables)}")
    connection.run("SELECT pg_catalog.set_config('lock_timeout', $1, true)", patience)


def _locking(tables: Sequence[str]) -> str:
    """Takes ACCESS SHARE locks. LOCK TABLE would refuse a materialised view, or grants on single columns."""
    return "; ".join(f"SELECT FROM {table} LIMIT 0" for table in tables)
