"""Settles the names and types that columns have in a typed file."""

import re
from collections.abc import Callable, Sequence

from msgspec import structs

from fastdatax.connectors.columns import MOST_DECIMAL_DIGITS, Column, Kind
from fastdatax.connectors.contract import ColumnFormats, Options
from fastdatax.connectors.conversion.rules import check_formats
from fastdatax.errors import ConfigError

_TINY = (Kind.INT8,)
_SMALL = (Kind.INT16, Kind.UINT8, *_TINY)
_MEDIUM = (Kind.INT32, Kind.UINT16, *_SMALL)
_BIG = (Kind.INT64, Kind.UINT32, *_MEDIUM)
_STRING = (Kind.TEXT, Kind.NUMBER)
# Each Hive type's own kind, then the kinds whose every value it holds too.
_HIVE_TYPES = {
    "boolean": (Kind.BOOL,),
    "tinyint": _TINY,
    "smallint": _SMALL,
    "int": _MEDIUM,
    "bigint": _BIG,
    "float": (Kind.FLOAT32, *_SMALL),
    "double": (Kind.FLOAT64, Kind.FLOAT32, Kind.UINT32, *_MEDIUM),
    "string": (*_STRING, Kind.UINT64, *_BIG),
    "binary": (Kind.BYTES, *_STRING),
    "date": (Kind.DATE,),
    "timestamp": (Kind.DATETIME, Kind.DATE),
}
_SYNONYMS = {
    "varchar": "string",
    "char": "string",
    "long": "bigint",
    "integer": "int",
    "decimal": "decimal(10,2)",
}
_INTEGER_DIGITS = {
    Kind.INT8: 3,
    Kind.UINT8: 3,
    Kind.INT16: 5,
    Kind.UINT16: 5,
    Kind.INT32: 10,
    Kind.UINT32: 10,
    Kind.INT64: 19,
    Kind.UINT64: 20,
}
_NUMBERS = (Kind.NUMBER, Kind.DECIMAL, Kind.FLOAT64, Kind.BOOL, *_INTEGER_DIGITS)


class ColumnOptions(Options, frozen=True):
    name: str
    type: str = ""


def settle_columns(
    source: Sequence[Column],
    entries: Sequence[str | ColumnOptions],
    formats: ColumnFormats,
    warn: Callable[[str], None],
) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
    """The columns as the reader is to deliver them, and as the file holds them."""
    if not entries or list(entries) == ["*"]:
        wanted = [ColumnOptions(name) for name in _distinct_names(source, warn)]
    else:
        wanted = [ColumnOptions(entry) if isinstance(entry, str) else entry for entry in entries]
        _check_names([entry.name for entry in wanted], len(source))
    pairs = [_settle(column, entry) for column, entry in zip(source, wanted, strict=True)]
    for delivered, stored in pairs:
        check_formats(delivered, stored.kind, formats)
    return tuple(delivered for delivered, _ in pairs), tuple(stored for _, stored in pairs)


def _distinct_names(source: Sequence[Column], warn: Callable[[str], None]) -> list[str]:
    """Hive and Spark ignore case, so names must differ in more than that."""
    originals = {column.name.lower() for column in source}
    names: dict[str, str] = {}
    for column in source:
        name, number = column.name, 1
        while not name or name.lower() in names or (number > 1 and name.lower() in originals):
            number += 1
            name = f"{column.name or 'column'}_{number}"
        if name != column.name:
            warn(f"The file calls a repeated or unnamed column {name!r}. Name it yourself in `column`.")
        names[name.lower()] = name
    return list(names.values())


def _check_names(names: list[str], source_count: int) -> None:
    if len(names) != source_count:
        raise ConfigError(
            f"The writer's `column` has {len(names)} entries, but the reader delivers {source_count} columns",
            "Name each one, or leave `column` out.",
        )
    seen = set()
    for name in names:
        if not name or name.lower() in seen:
            raise ConfigError(f"The name {name!r} in the writer's `column` is empty or repeated")
        seen.add(name.lower())


def _settle(column: Column, entry: ColumnOptions) -> tuple[Column, Column]:
    type_name = re.sub(r"\s", "", entry.type.lower())
    type_name = _SYNONYMS.get(type_name, type_name)
    if not type_name or (type_name == "timestamp" and column.kind is Kind.INSTANT):
        delivered = column.preferring(Kind.DECIMAL) if column.kind is Kind.NUMBER else column
        return delivered, structs.replace(delivered, name=entry.name)
    stored = _stored_column(entry, type_name)
    # Other forms of a date or time can mean something else, so only numbers change form.
    forms = column.other_kinds if column.kind in _NUMBERS else ()
    for delivered in (column, *map(column.preferring, forms)):
        if _holds(stored, type_name, delivered):
            return delivered, stored
    actual = (
        f"decimal({column.precision},{column.scale})" if column.kind is Kind.DECIMAL else column.kind.value
    )
    raise ConfigError(
        f"The column {entry.name!r} arrives as {actual}, which the type {entry.type!r} cannot always hold",
        "Leave its `type` out, choose a wider one, or cast it in the reader's query.",
    )


def _stored_column(entry: ColumnOptions, type_name: str) -> Column:
    if type_name in _HIVE_TYPES:
        return Column(entry.name, _HIVE_TYPES[type_name][0])
    if match := re.fullmatch(r"decimal\((\d{1,2})(?:,(\d{1,2}))?\)", type_name):
        precision, scale = int(match[1]), int(match[2] or 0)
        if max(scale, 1) <= precision <= MOST_DECIMAL_DIGITS:
            return Column(entry.name, Kind.DECIMAL, precision, scale)
    raise ConfigError(
        f"The type {entry.type!r} of the column {entry.name!r} is not supported",
        f"Use {', '.join(_HIVE_TYPES)} or decimal(p,s), or leave `type` out.",
    )


def _holds(stored: Column, type_name: str, column: Column) -> bool:
    if stored.kind is not Kind.DECIMAL:
        return column.kind in _HIVE_TYPES[type_name]
    if column.kind is Kind.NUMBER:
        return True  # each value is checked
    whole_digits = stored.precision - stored.scale
    if column.kind is Kind.DECIMAL:
        return column.scale <= stored.scale and column.precision - column.scale <= whole_digits
    return column.kind in _INTEGER_DIGITS and _INTEGER_DIGITS[column.kind] <= whole_digits
