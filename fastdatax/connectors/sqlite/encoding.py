"""Turns an Arrow column into values that a SQLite column stores unchanged."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal, InvalidOperation
from types import NoneType
from typing import Any

import pyarrow as pa

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.kernels import cast
from fastdatax.connectors.sqlite import opaque
from fastdatax.connectors.sqlite.types import Affinity, holds_numbers

_INT64_LIMIT = 2**63
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The text that a column with a numeric affinity turns into a number.
_NUMERIC_TEXT = re.compile(r"\s*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?\s*", re.ASCII)
# Padding, a plus sign or a leading zero marks a code or a telephone number.
_PLAIN_NUMBER = re.compile(r"-?(?!0\d)[\d.][\d.eE+-]*")
_EXACT_NUMBER_KINDS = (Kind.DECIMAL, Kind.NUMBER)
_TIME_KINDS = (Kind.DATE, Kind.DATETIME, Kind.INSTANT, Kind.DURATION)


class _MisfitError(Exception):
    pass


class ColumnEncoder:
    def __init__(
        self, kind: Kind, target: Column, *, zone: timedelta | str, empty_as_null: bool, never_null: bool
    ) -> None:
        self._kind = kind
        self._target = target
        self._zone = zone
        self._affinity = Affinity.of(target.native_type)
        self._converts_text = self._affinity not in (Affinity.TEXT, Affinity.NONE)
        self._for_numbers = self._converts_text and holds_numbers(target)
        self._empty_as_null = empty_as_null and self._for_numbers and kind is not Kind.OPAQUE
        self._never_null = never_null

    def encode(self, array: "pa.Array[Any]", misfits: dict[int, str]) -> list[Any]:
        values = self._plain_values(array, misfits)
        classes = set(map(type, values)) - {NoneType}
        # Most columns need no rule, and so no loop in Python.
        rules: dict[type, Callable[[Any], Any]] = {}
        if str in classes and self._converts_text and self._kind not in _TIME_KINDS:
            rules[str] = self._number_text if self._kind in _EXACT_NUMBER_KINDS else self._text
        if int in classes and (self._affinity is Affinity.REAL or self._kind is Kind.UINT64):
            rules[int] = self._integer
        if float in classes and (self._affinity is Affinity.TEXT or self._may_hold_nan(values)):
            rules[float] = self._real
        if rules:
            values = self._each(values, rules, misfits)
        if self._never_null and None in values:
            for row in (row for row, value in enumerate(values) if value is None):
                misfits.setdefault(row, f"Column {self._target.name} cannot be NULL")
        return values

    def _plain_values(self, array: "pa.Array[Any]", misfits: dict[int, str]) -> list[Any]:
        match self._kind:
            case Kind.OPAQUE:
                return opaque.unpack(array)
            case Kind.BOOL:
                array = cast(array, pa.int8())
            case Kind.FLOAT32:  # 0.1, not 0.10000000149011612
                array = cast(cast(array, pa.string()), pa.float64())
            case Kind.DECIMAL:
                texts = cast(array, pa.string()).to_pylist()
                return [format(Decimal(text), "f") if text and "E" in text else text for text in texts]
            case Kind.DATE:
                array = cast(array, pa.string())
            case Kind.DATETIME:
                return [
                    text and text.removesuffix(".000000") for text in cast(array, pa.string()).to_pylist()
                ]
            case Kind.INSTANT:
                zone = _tzinfo(self._zone)
                moments = array.view(pa.int64()).to_pylist()
                return self._each(moments, {int: lambda moment: _wall_clock(moment, zone)}, misfits)
            case Kind.DURATION:
                return self._each(array.view(pa.int64()).to_pylist(), {int: _duration}, misfits)
        return array.to_pylist()

    def _each(
        self, values: list[Any], rules: dict[type, Callable[[Any], Any]], misfits: dict[int, str]
    ) -> list[Any]:
        for row, value in enumerate(values):
            if rule := rules.get(type(value)):
                try:
                    values[row] = rule(value)
                except _MisfitError:
                    column = f"{self._target.name} {self._target.native_type}".strip()
                    misfits.setdefault(row, f"Column {column} cannot hold {value!r:.60} exactly")
        return values

    def _may_hold_nan(self, values: list[Any]) -> bool:
        return self._kind is not Kind.OPAQUE and math.isnan(sum(filter(None, values)))

    def _real(self, value: float) -> float | str:
        if math.isnan(value):  # SQLite would store NULL
            raise _MisfitError
        # SQLite's own text has only 15 digits.
        return repr(value) if self._affinity is Affinity.TEXT else value

    def _integer(self, value: int) -> int | float | str:
        if self._affinity is Affinity.REAL:
            if float(value) != value:
                raise _MisfitError
            return float(value)
        if -_INT64_LIMIT <= value < _INT64_LIMIT:
            return value
        if self._converts_text:
            raise _MisfitError
        return str(value)

    def _text(self, text: str) -> int | float | str | None:
        if not _NUMERIC_TEXT.fullmatch(text):
            return None if self._empty_as_null and not text else text
        if not _PLAIN_NUMBER.fullmatch(text):
            raise _MisfitError
        number = self._number_text(text)
        # A type such as STRING or UUID converts text too, though it is not meant for numbers.
        is_respelt = str(number) != text or (isinstance(number, float) and number.is_integer())
        if is_respelt and not self._for_numbers:
            raise _MisfitError
        return number

    def _number_text(self, text: str) -> int | float | str:
        if len(text) <= 15 and "." in text and "e" not in text and "E" not in text:
            return float(text)  # a double keeps any 15 digits
        try:
            number = Decimal(text)
        except InvalidOperation:
            raise _MisfitError from None
        if number.is_nan():
            raise _MisfitError
        if -_INT64_LIMIT <= number < _INT64_LIMIT and number == int(number):
            if self._affinity is not Affinity.REAL or text.lstrip("+-").isdigit():
                return self._integer(int(number))
        elif text.lstrip("+-").isdigit():
            raise _MisfitError
        real = float(number)
        if Decimal(repr(real)) != number and Decimal(real) != number:
            raise _MisfitError
        return real


def _tzinfo(zone: timedelta | str) -> tzinfo:
    if isinstance(zone, timedelta):
        return timezone(zone)
    from zoneinfo import ZoneInfo

    return ZoneInfo(zone)


def _wall_clock(microseconds: int, zone: tzinfo) -> str:
    try:
        return str((_EPOCH + timedelta(microseconds=microseconds)).astimezone(zone).replace(tzinfo=None))
    except OverflowError:
        raise _MisfitError from None


def _duration(microseconds: int) -> str:
    seconds, fraction = divmod(abs(microseconds), 1_000_000)
    clock = f"{'-' if microseconds < 0 else ''}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:06}" if fraction else clock
