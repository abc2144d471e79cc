"""How rows are connected across PostgreSQL's tables, partitions and views."""

from collections.abc import Collection, Iterable

from fastdatax.connectors.postgresql.connection import quote, text_literal
from fastdatax.connectors.postgresql.dialect import PostgresqlFacts
from fastdatax.connectors.sql.dialect import Dialect, TableFacts
from fastdatax.connectors.sql.own_source import Identity, Lineage

_SERVER = "SELECT extract(epoch FROM pg_catalog.pg_postmaster_start_time()), pg_catalog.current_database()"
_NAMES = """
SELECT DISTINCT nspname, relname FROM found JOIN pg_catalog.pg_class c ON c.oid = found.oid
JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE relkind <> 'v'
"""
# A materialized view has rows of its own.
_BASE_TABLES = """
WITH RECURSIVE found AS (
  SELECT pg_catalog.to_regclass({})::oid AS oid
  UNION
  SELECT part.oid FROM found, LATERAL (
    SELECT inhrelid AS oid FROM pg_catalog.pg_inherits WHERE inhparent = found.oid
    UNION ALL
    SELECT refobjid FROM pg_catalog.pg_rewrite r
    JOIN pg_catalog.pg_class v ON v.oid = ev_class AND relkind = 'v' AND ev_type = '1'
    JOIN pg_catalog.pg_depend ON classid = 'pg_catalog.pg_rewrite'::regclass AND objid = r.oid
      AND refclassid = 'pg_catalog.pg_class'::regclass
    WHERE ev_class = found.oid) part)
"""
_REFERRERS = """
WITH found AS (
  SELECT conrelid AS oid FROM pg_catalog.pg_constraint
  WHERE confrelid = pg_catalog.to_regclass({}) AND (confdeltype = 'c' OR {}))
"""


class PostgresqlLineage(Lineage):
    can_try = True

    def is_same(self, database: Dialect, other: Dialect) -> bool:
        return database.query(_SERVER) == other.query(_SERVER)

    def is_plain(self, facts: TableFacts) -> bool:
        return isinstance(facts, PostgresqlFacts) and facts.relation_kind not in "pv" and not facts.has_heirs

    def base_tables(self, database: Dialect, tables: Collection[Identity]) -> set[Identity]:
        return {
            base for table in tables for base in _found(database, _BASE_TABLES.format(_name(table)), table)
        }

    def referrers(self, database: Dialect, table: Identity, by_any_key: bool) -> Iterable[Identity]:
        return _found(database, _REFERRERS.format(_name(table), by_any_key), table)


def _name(table: Identity) -> str:
    return text_literal(".".join(map(quote, table[-2:])))


def _found(database: Dialect, search: str, beside: Identity) -> list[Identity]:
    return [(*beside[:-2], schema, name) for schema, name in database.query(search + _NAMES)]
