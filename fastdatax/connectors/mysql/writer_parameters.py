"""Decides how each source column is sent, so that the server stores it exactly or refuses it.

The server changes some values without a word, such as 1.9 into INT or 5 into YEAR. The encoder checks those.
"""

import re
from enum import Enum

from msgspec import Struct, structs

from fastdatax.connectors.columns import INTEGER_RANGES, Column, Kind
from fastdatax.connectors.mysql.dialect import Declaration
from fastdatax.connectors.mysql.types import DIALECT
from fastdatax.errors import ConfigError


class Form(Enum):
    """A type of the binary protocol."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    REAL = "real"
    TEXT = "text"
    BLOB = "blob"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"


class Parameter(Struct, frozen=True):
    """What the encoder does with one array."""

    source: Column
    form: Form
    unsigned: bool = False
    year: bool = False
    scale: int = 0  # to which a DECIMAL is rounded
    most_characters: int = 0  # of TEXT; 0 leaves the check to the server
    shift: int = 0  # microseconds added to an instant
    required: bool = False
    empty_as_null: bool = False
    zero_as_null: bool = False


class Family(Enum):
    NUMBER = "number"
    DATE = "date"
    TIME = "time"
    STRING = "string"


_INTEGER_TYPES = {"tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit"}
_FAMILIES = {
    **dict.fromkeys((*_INTEGER_TYPES, "decimal", "float", "double"), Family.NUMBER),
    **dict.fromkeys(("date", "datetime", "timestamp"), Family.DATE),
    "time": Family.TIME,
}
_KIND_FAMILIES = {
    **dict.fromkeys((Kind.DATE, Kind.DATETIME, Kind.INSTANT), Family.DATE),
    **dict.fromkeys((Kind.TEXT, Kind.BYTES), Family.STRING),
    Kind.DURATION: Family.TIME,
}
_EMPTY_AS_NULL_TYPES = {"smallint", "mediumint", "int", "bigint", "decimal", "float", "double"}
_REALS = (Kind.FLOAT32, Kind.FLOAT64)
_SIGNED = (Kind.INT8, Kind.INT16, Kind.INT32, Kind.INT64)


def target_family(target: Column) -> Family:
    return _FAMILIES.get(target.native_type, Family.STRING)


def source_family(source: Column) -> Family:
    if source.kind is Kind.OPAQUE:
        return _FAMILIES[source.native_type]
    return _KIND_FAMILIES.get(source.kind, Family.NUMBER)


def accept(source: Column, target: Column) -> Column:
    """`source` in its best form for `target`. Raises ConfigError if none of its values could arrive."""
    if not _may_fit(source, target):
        raise ConfigError(
            f"Source column {source.name} ({source.native_type or source.kind.value}) "
            f"cannot go into column {target.name} ({target.native_type})",
            "Columns are paired by position: check their order, or convert the value in the reader.",
        )
    if source.dialect != DIALECT:
        return source
    if source.kind is Kind.INSTANT and target.native_type == "timestamp":
        return structs.replace(source, zero_as_epoch=True)
    return source.preferring(Kind.OPAQUE)


def _may_fit(source: Column, target: Column) -> bool:
    have, want = source_family(source), target_family(target)
    if source.kind is Kind.BYTES:
        return want is Family.STRING or target.native_type == "bit"
    return Family.STRING in (have, want) or have is want or (want is Family.DATE and source.kind in _SIGNED)


def is_instant(source: Column, target: Column) -> bool:
    """As in DataX, an integer in a date column is milliseconds since 1970."""
    return source.kind is Kind.INSTANT or (source.kind in _SIGNED and target_family(target) is Family.DATE)


def choose_parameter(
    source: Column, target: Column, declaration: Declaration, *, empty_as_null: bool, lenient: bool
) -> Parameter:
    """A TEXT `source` in the result, where it was not, asks for Arrow's text form of the numbers.

    `lenient` leaves to the server the values that it would cut or round to fit.
    """
    family = target_family(target)
    if family is Family.NUMBER and source.kind is not Kind.BYTES:
        parameter = _into_number(source, target, declaration, lenient)
        return structs.replace(
            parameter, empty_as_null=empty_as_null and target.native_type in _EMPTY_AS_NULL_TYPES
        )
    if family is Family.STRING or source_family(source) is Family.STRING:
        return _as_string(source, target, declaration, lenient)
    if family is Family.TIME:
        return Parameter(source, Form.TIME)
    return Parameter(source, Form.DATE if target.native_type == "date" and not lenient else Form.DATETIME)


def members(declaration: Declaration) -> list[str]:
    """Those of an ENUM or SET."""
    return re.findall(r"'((?:[^']|'')*)'", declaration.type)


def _into_number(source: Column, target: Column, declaration: Declaration, lenient: bool) -> Parameter:
    name = target.native_type
    if name in _INTEGER_TYPES and not lenient:
        unsigned = name in ("bit", "year") or "unsigned" in declaration.type
        return Parameter(source, Form.INTEGER, unsigned=unsigned, year=name == "year")
    if source.kind is Kind.BOOL or source.kind in INTEGER_RANGES:
        return Parameter(source, Form.INTEGER, unsigned=source.kind is Kind.UINT64)
    if name == "bit":  # it would store the characters of a text
        return Parameter(source, Form.INTEGER, unsigned=True)
    if source.kind in _REALS:
        if name != "decimal" and (name == "float" or source.kind is Kind.FLOAT64):
            return Parameter(source, Form.REAL)
        source = structs.replace(source, kind=Kind.TEXT)
    if name == "decimal" and not lenient:
        return Parameter(source, Form.DECIMAL, scale=target.scale)
    return Parameter(source, Form.TEXT)


def _as_string(source: Column, target: Column, declaration: Declaration, lenient: bool) -> Parameter:
    if source.kind is Kind.BYTES and target.kind is not Kind.TEXT:
        return Parameter(source, Form.BLOB)
    if source.kind in _REALS or source.kind in INTEGER_RANGES:
        source = structs.replace(source, kind=Kind.TEXT)
    length = re.match(r"(?:var)?char\((\d+)\)", declaration.type)
    return Parameter(source, Form.TEXT, most_characters=int(length[1]) if length and not lenient else 0)
