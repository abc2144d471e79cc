"""Makes the values of a rejected row readable, including those that Python has no type for."""

import struct

from pymysql.constants import FIELD_TYPE

from fastdatax.connectors.columns import Kind
from fastdatax.connectors.mysql.reader_layout import Layout
from fastdatax.connectors.mysql.types import to_column
from fastdatax.connectors.sql.widening import INTEGER_RANGES

_FLOATS = {Kind.FLOAT32: "<f", Kind.FLOAT64: "<d"}


def readable(layout: Layout, cell: bytes | None) -> object:
    if cell is None:
        return None
    kind = to_column(layout.field).kind
    if layout.field.type_code == FIELD_TYPE.BIT:
        return _text(cell) if layout.as_digits else int.from_bytes(cell, "big")
    if kind in INTEGER_RANGES:
        return int.from_bytes(cell, "little", signed=kind.value.startswith("int"))
    if kind in _FLOATS:
        return struct.unpack(_FLOATS[kind], cell)[0]
    if kind in (Kind.DATE, Kind.DATETIME, Kind.INSTANT):
        year, month, day, *clock = struct.unpack_from("<HBBBBBI", cell.ljust(11, b"\0"))
        date = f"{year:04}-{month:02}-{day:02}"
        return date if kind is Kind.DATE and not any(clock) else f"{date} {_clock(*clock)}"
    if kind is Kind.DURATION:
        negative, days, hours, *rest = struct.unpack_from("<?IBBBI", cell.ljust(12, b"\0"))
        return "-" * negative + _clock(days * 24 + hours, *rest)
    return cell if kind is Kind.BYTES else _text(cell)


def _clock(hours: int, minutes: int, seconds: int, micros: int) -> str:
    return f"{hours:02}:{minutes:02}:{seconds:02}" + (f".{micros:06}" if micros else "")


def _text(cell: bytes) -> str | bytes:
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell
