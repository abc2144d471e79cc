"""Builds the statements that load one table: a COPY where that will do, or an INSERT that unnests arrays."""

import re

from msgspec import Struct

from fastdatax.connectors.postgresql.connection import quote
from fastdatax.connectors.postgresql.writer_catalog import Catalog
from fastdatax.connectors.postgresql.writer_fields import Field
from fastdatax.connectors.postgresql.writer_losses import spoil
from fastdatax.connectors.sql.dialect import find_column
from fastdatax.connectors.sql.text import name_parts, split_at
from fastdatax.connectors.sql.writer_job import Target, WriteMode
from fastdatax.errors import ConfigError

_UPDATE = re.compile(r"\s*update\s*(?:\((?P<keys>.*)\))?\s*", re.IGNORECASE | re.DOTALL)
MODES = 'Use "insert", "insert ignore", or "update (k1,k2)" with the columns of a unique key.'


class LoadPlan(Struct, frozen=True):
    table: str  # as SQL
    fields: tuple[Field, ...]
    declared: tuple[str, ...]  # each column's type, for messages
    copy: str  # empty if the rows need `insert`
    insert: str  # beside a COPY, a row of NULLs that is only there to be explained
    insert_last_of_each_key: str  # for an upsert whose rows repeat a key; empty if every row must be seen
    shortfall: str  # the tally for rows that the server does not count, if that is worth telling
    may_be_foreign: bool
    has_rules: bool


def listed_keys(write_mode: str) -> list[str]:
    """The bare names in "update (k1,k2)"."""
    match = _UPDATE.fullmatch(write_mode)
    names = [name_parts(item) for item in split_at(",", match["keys"] or "")] if match else []
    if not match or not all(names):
        raise ConfigError(f"writeMode {write_mode!r} is not understood", MODES)
    return [parts[-1] for parts in names]


def conflict_key(listed: list[str], target: Target, catalog: Catalog) -> list[str]:
    """The columns that identify a row in an upsert. A view's are left to the server to check."""
    primary = next((key.columns for key in catalog.keys if key.primary), ())
    if not listed and not primary:
        raise ConfigError(f"writeMode is update, and table {target.table} has no primary key", MODES)
    names = []
    for name in listed or primary:
        column = find_column(target.facts.columns, name)
        if column not in target.columns or column is None:
            raise ConfigError(
                f"The key column {name} of writeMode is not among those written to table {target.table}",
                "Add it to the column lists, or name another key.",
            )
        names.append(column.name)
    matching = [key for key in catalog.keys if set(key.columns) == set(names)]
    if not matching and not catalog.is_view:
        known = ", ".join(f"({', '.join(key.columns)})" for key in catalog.keys)
        raise ConfigError(
            f"Table {target.table} has no unique index on exactly ({', '.join(names)}), as writeMode needs",
            f"Create one, or name one of its keys: {known}." if known else "Create one.",
        )
    _refuse_deferrable([key.immediate for key in matching], target)
    return names


def plan_load(
    table: str, target: Target, catalog: Catalog, fields: tuple[Field, ...], mode: WriteMode, key: list[str]
) -> LoadPlan:
    """`table` is the target's name as SQL."""
    names = [column.name for column in target.columns]
    listed = f"({', '.join(map(quote, names))})"
    updates = [f"{quote(name)} = excluded.{quote(name)}" for name in names if name not in key]
    is_watched = target.facts.has_triggers or catalog.has_rules or catalog.is_view
    conflict, shortfall = "", "rows_skipped_by_triggers_or_rules" if is_watched else ""
    if mode is WriteMode.IGNORE:
        _refuse_deferrable([each.immediate for each in catalog.keys], target)
        conflict, shortfall = " ON CONFLICT DO NOTHING", "rows_ignored"
    elif mode is WriteMode.UPDATE:
        action = f"UPDATE SET {', '.join(updates)}" if updates else "NOTHING"
        conflict = f" ON CONFLICT ({', '.join(map(quote, key))}) DO {action}"
        shortfall = shortfall if updates else ""

    def insert(rows: str) -> str:
        values = ", ".join(_value(f"c{position}", field) for position, field in enumerate(fields))
        # The alias keeps `excluded` apart from a table of that name.
        head = f"{table} AS target {listed}"
        return f"INSERT INTO {head} OVERRIDING SYSTEM VALUE SELECT {values} FROM {rows}{conflict}"

    arrays = ", ".join(
        f"pg_catalog.unnest(${position + 1}::{field.wire_type}[]) AS c{position}"
        for position, field in enumerate(fields)
    )
    nulls = f"INSERT INTO {table} {listed} OVERRIDING SYSTEM VALUE SELECT {', '.join(['NULL'] * len(names))}"
    can_thin = mode is WriteMode.UPDATE and not is_watched
    as_copy = takes_copy(catalog, mode) and not any(field.needs_statement for field in fields)
    return LoadPlan(
        table,
        fields,
        tuple(catalog.declarations[name].declared for name in names),
        f"COPY {table} {listed} FROM STDIN (FORMAT binary)" if as_copy else "",
        nulls if as_copy else insert(f"(SELECT {arrays}) batch"),
        insert(_last_of_each_key(arrays, [f"c{names.index(name)}" for name in key])) if can_thin else "",
        shortfall,
        catalog.may_be_foreign,
        catalog.has_rules,
    )


def takes_copy(catalog: Catalog, mode: WriteMode) -> bool:
    return mode is WriteMode.INSERT and catalog.takes_copy


def _value(name: str, field: Field) -> str:
    name = spoil(name, field.losses)
    return f"{name}::{field.cast}" if field.cast else name


def _last_of_each_key(arrays: str, key: list[str]) -> str:
    """A key with a NULL in it equals no other, so all such rows stay."""
    numbered = f"SELECT *, row_number() OVER () AS place FROM (SELECT {arrays}) batch"
    marked = f"SELECT *, max(place) OVER (PARTITION BY {', '.join(key)}) AS last FROM ({numbered}) numbered"
    has_null = " OR ".join(f"{name} IS NULL" for name in key)
    return f"({marked}) marked WHERE place = last OR {has_null} ORDER BY place"


def _refuse_deferrable(immediate: list[bool], target: Target) -> None:
    if not all(immediate):
        raise ConfigError(
            f"A unique key of table {target.table} is deferrable, so PostgreSQL cannot find conflicts by it",
            'Make it NOT DEFERRABLE, or use writeMode "insert".',
        )
