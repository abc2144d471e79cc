"""Reads what the catalogue says of many tables at once, which costs far less than asking for each."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from fastdatax.connectors.mysql.connection import Connection

Rows = Sequence[Sequence[Any]]

# With no LIMIT, sql_select_limit could end a result early.
_SELECT = """SELECT {table}, {items} FROM information_schema.{view} t
WHERE {schema} = DATABASE() AND {table} IN ({names}) {rest} LIMIT 18446744073709551615"""
STATUS_ITEMS = """@@lower_case_table_names <> 0, TABLE_TYPE = 'VIEW',
  UNIX_TIMESTAMP(CREATE_TIME), TABLE_ROWS, AVG_ROW_LENGTH,
  EXISTS (SELECT 1 FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE AND e.TRANSACTIONS = 'NO')"""
REFERENCES_ITSELF = "REFERENCED_TABLE_SCHEMA = TABLE_SCHEMA AND REFERENCED_TABLE_NAME = TABLE_NAME"
_COLUMN_ITEMS = "COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, COLUMN_KEY, COLUMN_DEFAULT, EXTRA"
_INDEX_ITEMS = "TABLE_NAME, NON_UNIQUE, INDEX_NAME, SEQ_IN_INDEX, COLUMN_NAME, COLLATION, 0, SUB_PART"


class Listing(Struct, frozen=True):
    columns: Rows  # as in SHOW FULL COLUMNS
    status: Sequence[Any]  # STATUS_ITEMS, then whether it has triggers, and a foreign key to itself
    indexes: Rows = ()  # as in SHOW INDEX; none if they are yet to be asked for


def listings(connection: Connection, tables: Sequence[str]) -> dict[str, Listing]:
    """For those of these bare names that the current database has, in this very spelling."""
    names = ", ".join(map(connection.escape, tables))

    def by_table(view: str, items: str, rest: str = "") -> dict[str, list[Sequence[Any]]]:
        owner = "EVENT_OBJECT_" if view == "TRIGGERS" else ""
        schema, table = (f"{owner}SCHEMA", f"{owner}TABLE") if owner else ("TABLE_SCHEMA", "TABLE_NAME")
        sql = _SELECT.format(view=view, items=items, schema=schema, table=table, names=names, rest=rest)
        found: dict[str, list[Sequence[Any]]] = defaultdict(list)
        for row in connection.run(sql):
            found[row[0]].append(row[1:])
        return found

    columns = by_table("COLUMNS", _COLUMN_ITEMS, "ORDER BY ORDINAL_POSITION")
    indexes = by_table("STATISTICS", _INDEX_ITEMS)
    # A server that ignores the case of table names may spell them otherwise here.
    triggered = set(map(str.lower, by_table("TRIGGERS", "1")))
    circular = set(map(str.lower, by_table("KEY_COLUMN_USAGE", "1", f"AND {REFERENCES_ITSELF}")))
    return {
        name: Listing(
            columns[name],
            (*status, name.lower() in triggered, name.lower() in circular),
            sorted(indexes[name], key=lambda part: part[2] != "PRIMARY"),
        )
        for name, (status, *_) in by_table("TABLES", STATUS_ITEMS).items()
        if columns[name]
    }
