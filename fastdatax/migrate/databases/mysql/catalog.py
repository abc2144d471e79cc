"""Describes MySQL's tables from SHOW CREATE TABLE, which alone is exact on every version."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from msgspec import structs

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.mysql.connection import quote
from fastdatax.connectors.mysql.dialect import MysqlDialect
from fastdatax.connectors.mysql.types import to_column
from fastdatax.connectors.mysql.wire import Field
from fastdatax.connectors.sql.text import unquote
from fastdatax.migrate.databases.database import Database, Name
from fastdatax.migrate.databases.definitions import NUMBER, Scanner, key_of
from fastdatax.migrate.tables import Default, ForeignKey, Index, Place, Table, TableColumn

TEXT = r"'(?:[^'\\]|\\.|'')*'"
NAME = r"(?:`[^`]*`)+"
SCANNER = Scanner(rf"{TEXT}|{NAME}|/\*.*?\*/")

_STATEMENTS_AT_ONCE = 1000
_HERE = "BINARY DATABASE() AND {0} = DATABASE()"
_TABLES = f"FROM information_schema.TABLES WHERE TABLE_SCHEMA = {_HERE.format('TABLE_SCHEMA')}"
_NAMES = f"""
SELECT TABLE_NAME, IF(TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED'), 'table', LOWER(TABLE_TYPE)), ''
{_TABLES}
UNION ALL SELECT CONSTRAINT_NAME, 'foreign key', TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS
WHERE CONSTRAINT_SCHEMA = DATABASE()
"""
_OTHERS = f"""
SELECT LOWER(TABLE_TYPE), TABLE_NAME, TABLE_NAME {_TABLES} AND TABLE_TYPE IN ('VIEW', 'SEQUENCE')
UNION ALL SELECT 'trigger', TRIGGER_NAME, EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS
WHERE EVENT_OBJECT_SCHEMA = DATABASE()
UNION ALL SELECT LOWER(ROUTINE_TYPE), ROUTINE_NAME, NULL FROM information_schema.ROUTINES
WHERE ROUTINE_SCHEMA = DATABASE()
UNION ALL SELECT 'event', EVENT_NAME, NULL FROM information_schema.EVENTS WHERE EVENT_SCHEMA = DATABASE()
"""
_INDEX = re.compile(r"(?:(PRIMARY|UNIQUE|FULLTEXT|SPATIAL|VECTOR) )?KEY ")
_INDEX_PART = re.compile(rf"({NAME})(?:\(\d+\))?( DESC)?")
_FOREIGN_KEY = re.compile(
    rf"CONSTRAINT ({NAME}) FOREIGN KEY \(((?:{NAME}|, ?)+)\) "
    rf"REFERENCES (?:({NAME})\.)?({NAME}) \(((?:{NAME}|, ?)+)\)(.*)"
)
_NOW = re.compile(r"\(?(current_timestamp|now|curdate|curtime)(\(\d?\))?\)?", re.IGNORECASE)
_ESCAPES = {"0": "\0", "n": "\n", "r": "\r", "Z": "\x1a"}


def names(database: Database) -> list[Name]:
    return [Name(("", name), kind, owner) for name, kind, owner in sorted(map(tuple, database.query(_NAMES)))]


def other_objects(database: Database) -> list[tuple[str, Place | None, bool]]:
    rows = sorted(database.query(_OTHERS), key=lambda row: (row[0], row[1]))
    return [(f"{kind} {name}", table and ("", table), kind == "trigger") for kind, name, table in rows]


def describe(dialect: MysqlDialect, tables: Sequence[str]) -> list[Table]:
    if not tables:
        return []
    sizes = {name: size or 0 for name, size in dialect.query(f"SELECT TABLE_NAME, DATA_LENGTH {_TABLES}")}
    shown = _results(dialect, [f"SHOW CREATE TABLE {quote(name)}" for name in tables])
    parsed = [
        _table(name, result.rows[0][1].decode(errors="replace"), sizes.get(name, 0))
        for name, result in zip(tables, shown, strict=True)
    ]
    selects = [
        f"SELECT {', '.join(quote(each.name) for each in table.columns)} FROM {quote(table.name)} LIMIT 0"
        for table in parsed
    ]
    return [
        structs.replace(table, columns=tuple(map(_typed, table.columns, result.fields)))
        for table, result in zip(parsed, _results(dialect, selects), strict=True)
    ]


def _results(dialect: MysqlDialect, statements: Sequence[str]) -> list[Any]:
    """Undecoded, since a binary default makes a definition that is not UTF-8."""
    connection, results = dialect.connection, []
    connection.use_unicode = False
    try:
        with dialect.translating_errors(), connection.cursor() as cursor:
            for start in range(0, len(statements), _STATEMENTS_AT_ONCE):
                cursor.execute(";".join(statements[start : start + _STATEMENTS_AT_ONCE]))
                results.append(cursor._result)
                while cursor.nextset():
                    results.append(cursor._result)
    finally:
        connection.use_unicode = True
    return results


def _typed(column: TableColumn, found: Any) -> TableColumn:
    field = Field(
        name=column.name,
        origin_table=found.org_table,
        type_code=found.type_code,
        flags=found.flags,
        length=found.length,
        decimals=found.scale,
        collation=found.charsetnr,
    )
    return structs.replace(column, column=to_column(field))


def _table(name: str, sql: str, size: int) -> Table:
    _, body, options = SCANNER.bracket(sql)
    settings = dict(word.partition("=")[::2] for word in SCANNER.words(options))
    columns, indexes, keys, checks, features = [], [], [], [], list[str]()
    for item in SCANNER.items(body):
        if item.startswith("`"):
            columns.append(_column(item, int(settings.get("AUTO_INCREMENT", 1)), features))
        elif _INDEX.match(item):
            indexes.append(_index(item))
        elif match := _FOREIGN_KEY.fullmatch(item):
            keys.append(_foreign_key(match))
        else:
            checks.append(item)
            features.append(f"check {unquote(SCANNER.words(item)[1])}" if "CHECK" in item else item)
    is_partitioned = "PARTITION BY" in re.sub(TEXT, "", options)
    return Table(
        name=name,
        dialect="mysql",
        columns=tuple(columns),
        key=key_of(columns, indexes),
        bytes=size,
        comment=_text(next(iter(re.findall(rf"COMMENT=({TEXT})", options)), "''")),
        indexes=tuple(indexes),
        foreign_keys=tuple(keys),
        checks=tuple(checks),
        options=options.strip(),
        own_features=(*features, *["the partitions"] * is_partitioned),
        lost_features=("the history",) * ("VERSIONING" in settings),
    )


def _column(item: str, counter: int, features: list[str]) -> TableColumn:
    quoted, declared, *rest = SCANNER.words(item)
    name, after = unquote(quoted), dict(pairwise(rest))
    length = re.fullmatch(r"(?:var)?(?:char|binary)\((\d+)\)", declared)
    features += _features(name, declared, rest)
    return TableColumn(
        column=Column(name, Kind.TEXT),
        nullable=("NOT", "NULL") not in pairwise(rest),
        length=int(length[1]) if length else None,
        declared=declared,
        definition=item[len(quoted) :].strip(),
        default=_default(after.get("DEFAULT", "NULL")),
        comment=_text(after.get("COMMENT", "''")),
        is_generated="GENERATED" in rest,
        counter=counter if "AUTO_INCREMENT" in rest else None,
    )


def _features(name: str, declared: str, words: Sequence[str]) -> Iterator[str]:
    if "UPDATE" in words:
        yield f"ON UPDATE of column {name}"
    if "CHECK" in words:
        yield f"the check of column {name}"
    if declared.startswith(("enum(", "set(")):
        yield f"the list of values of column {name}"


def _default(sql: str) -> Default | None:
    if sql == "NULL":
        return None
    if text := re.fullmatch(rf"({TEXT})|\((?:_\w+)?({TEXT})\)", sql):
        return Default(sql, _text(text[1] or text[2]))
    if re.fullmatch("b'[01]+'", sql):
        return Default(sql, str(int(sql[2:-1], 2)))
    return Default(sql, sql if NUMBER.fullmatch(sql) else None, bool(_NOW.fullmatch(sql)))


def _text(quoted: str) -> str:
    return re.sub(r"\\(.)|''", lambda m: _ESCAPES.get(m[1], m[1] or "'"), quoted[1:-1], flags=re.DOTALL)


def _index(item: str) -> Index:
    head, inside, _ = SCANNER.bracket(item)
    kind = head.split()[0]
    parts = [_INDEX_PART.fullmatch(part) for part in SCANNER.items(inside)]
    plain = [part for part in parts if part]
    is_plain = len(plain) == len(parts) and kind in ("PRIMARY", "UNIQUE", "KEY")
    return Index(
        name=next(iter(_names(head)), ""),
        columns=tuple(unquote(part[1]) for part in plain) if is_plain else (),
        is_unique=kind in ("PRIMARY", "UNIQUE"),
        is_primary=kind == "PRIMARY",
        descending=tuple(unquote(part[1]) for part in plain if part[2]),
        definition=item[len(head) :],
        constraint=head[: head.index("KEY")] + "KEY",
    )


def _foreign_key(match: re.Match[str]) -> ForeignKey:
    name, columns, schema, parent, theirs, options = match.groups("")
    actions = dict(re.findall(r"ON (DELETE|UPDATE) (SET \w+|NO ACTION|\w+)", options))
    return ForeignKey(
        name=unquote(name),
        columns=_names(columns),
        parent=(unquote(schema), unquote(parent)),
        parent_columns=_names(theirs),
        on_delete=actions.get("DELETE", "NO ACTION"),
        on_update=actions.get("UPDATE", "NO ACTION"),
        options=options.strip(),
    )


def _names(sql: str) -> tuple[str, ...]:
    return tuple(map(unquote, re.findall(NAME, sql)))
