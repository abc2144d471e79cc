"""Puts PostgreSQL readers on one exported snapshot."""

from collections.abc import Callable, Sequence
from contextlib import closing
from operator import methodcaller
from typing import Any

import psycopg
from msgspec import Struct

from fastdatax.connectors.contract import Readers
from fastdatax.connectors.postgresql.connection import Connection, describe, quote
from fastdatax.connectors.postgresql.dialect import PostgresqlDialect
from fastdatax.connectors.sql.dialect import Connections
from fastdatax.connectors.sql.query import Query
from fastdatax.connectors.sql.splitter import Obstacle
from fastdatax.errors import ConfigError, ReadError

# Unlike the catalog's tables, these functions and EXPLAIN answer as of now, whatever the snapshot.
_OIDS = """
SELECT s, t, CASE WHEN pg_catalog.has_schema_privilege(s, 'USAGE')
  THEN pg_catalog.to_regclass(pg_catalog.format('%I.%I', s, t))::oid END
FROM unnest($1::text[], $2::text[]) names (s, t)
"""


class Source(Struct, frozen=True):
    """What a query's names stand for. No lock stops a schema's renaming, or a new partition or heir."""

    table: str
    sql: str
    oid: int | None
    scanned: frozenset[tuple[str, str, int | None]]  # schema, name and, if the account may see it, OID


def plan_nodes(run: Callable[[str], Sequence[Any]], sql: str) -> list[dict[str, Any]]:
    nodes = [run(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}")[0][0][0]["Plan"]]
    for node in nodes:
        nodes += node.get("Plans", ())
    return nodes


def _resolve(connection: Connection, table: str, sql: str) -> Source:
    run = connection.run
    scans = [node for node in plan_nodes(run, sql) if "Relation Name" in node]
    scanned = run(_OIDS, [node["Schema"] for node in scans], [node["Relation Name"] for node in scans])
    [(oid,)] = run("SELECT pg_catalog.to_regclass($1)::oid", table)
    return Source(table, sql, oid, frozenset(scanned))


def check_source(connection: Connection, source: Source) -> None:
    """Fails unless the names still stand for the snapshot's rows."""
    now = _resolve(connection, source.table, source.sql)
    if now.oid != source.oid or not source.scanned <= now.scanned:
        change = "it, or a table that it is read from, was replaced, renamed or detached"
    elif added := [new for new in now.scanned - source.scanned if not _is_empty(connection, *new)]:
        change = "{}.{} was attached to it".format(*added[0])
    else:
        return
    raise ReadError(
        f"Table {source.table} changed while the job read it: {change}",
        "The rows written so far are not one state of the table. Clear them, and run the job again.",
    )


def _is_empty(connection: Connection, schema: str, name: str, oid: int | None) -> bool:
    """As of the snapshot. False if the account may not look."""
    [(may_read,)] = connection.run("SELECT pg_catalog.has_any_column_privilege($1::oid, 'SELECT')", oid)
    return bool(may_read) and not connection.run(f"SELECT 1 FROM ONLY {quote(schema)}.{quote(name)} LIMIT 1")


def share(
    readers: Readers, connections: Connections[PostgresqlDialect], queries: Sequence[Query]
) -> Obstacle | None:
    """The exporting transaction ends here: by then each reader holds the snapshot and the locks itself."""
    with closing(connections):
        for login in dict.fromkeys(query.login for query in queries):
            database = connections[login]
            shared = [query for query in queries if query.login == login]
            try:
                # At this level the export takes a new snapshot, so no TRUNCATE fits between it and the locks.
                database.query("BEGIN ISOLATION LEVEL READ COMMITTED")
                database.query(_locking([query.table for query in shared]))
                sources = [_resolve(database.connection, query.table, query.sql) for query in shared]
                ((name,),) = database.query("SELECT pg_catalog.pg_export_snapshot()")
            except ConfigError as error:
                return Obstacle(f"the server cannot export a snapshot: {error.cause}")
            except psycopg.Error as error:
                return Obstacle(f"its tables cannot be looked up: {describe(error)}")
            failures = readers.ask(methodcaller("join_snapshot", login, name, sources)) or ()
            if failure := next(filter(None, failures), ""):
                return Obstacle(f"the readers cannot share a snapshot: {failure}")
    return None


def pin(readers: Readers, query: Query) -> None:
    readers.ask(methodcaller("pin", query.login))


def begin(connection: Connection) -> None:
    connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")


def join(connection: Connection, name: str, sources: Sequence[Source]) -> None:
    [(patience,)] = connection.run("SHOW lock_timeout")
    literal = name.replace("'", "''")
    connection.run(f"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{literal}'")
    # Behind an ALTER that waits for the exporter, this would wait for ever.
    connection.run(f"SET LOCAL lock_timeout = '1s'; {_locking([source.table for source in sources])}")
    for source in sources:
        check_source(connection, source)
    connection.run("SELECT pg_catalog.set_config('lock_timeout', $1, true)", patience)


def _locking(tables: Sequence[str]) -> str:
    """Takes ACCESS SHARE locks. LOCK TABLE would refuse a materialised view, or grants on single columns."""
    return "; ".join(f"SELECT FROM {table} LIMIT 0" for table in tables)
