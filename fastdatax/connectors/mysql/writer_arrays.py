"""The steps on whole arrays that come before the encoder, for columns whose types differ at the two ends."""

from __future__ import annotations

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import pyarrow as pa
from pyarrow._compute import MatchSubstringOptions, SetLookupOptions

from fastdatax.connectors.columns import Kind
from fastdatax.connectors.kernels import call, cast
from fastdatax.connectors.mysql.writer_plan import Binding

_DAY = 86400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PYTHON_SECONDS = range(-719160 * _DAY, 2932894 * _DAY)  # the years 1 to 9999, less a margin for offsets
_NUMERAL = MatchSubstringOptions(r"^\s*[+-]?[0-9]+\s*$")


def bound_array(batch: pa.RecordBatch, binding: Binding) -> pa.Array[Any]:
    """The array that `binding.parameter` describes."""
    array = batch.column(binding.position)
    if binding.parameter.source.kind is Kind.TEXT and array.type != pa.string():
        array = cast(array, pa.string())
    return wall_clock(array, binding.zone) if binding.zone else array


def stray_numerals(array: pa.Array[Any], members: tuple[str, ...]) -> list[int]:
    """The rows with a number that is no member. An ENUM would take it as a position, and a SET as bits."""
    if pa.types.is_decimal(array.type):
        array = cast(array, pa.string())
    if array.type not in (pa.string(), pa.binary()):
        return []
    known = SetLookupOptions(pa.array(members, pa.string()))
    strays = call(
        "and_not", call("match_substring_regex", array, options=_NUMERAL), call("is_in", array, options=known)
    )
    rows: list[int] = call("indices_nonzero", strays).to_pylist()
    return rows


def wall_clock(instants: pa.Array[Any], zone: str) -> pa.Array[Any]:
    """Shifts timestamps, or integers of milliseconds, by the zone's offsets.

    Arrow's own `local_timestamp` knows no summer time after 2037.
    """
    per_second = 1000 if pa.types.is_integer(instants.type) else 1000_000
    ticks = cast(instants, pa.int64())
    days = call("dictionary_encode", call("divide", ticks, _DAY * per_second))
    rules = [_offsets_around(day, zone) for day in days.dictionary.to_pylist()]
    before, change, after = (
        call("multiply", pa.array([rule[part] for rule in rules], pa.int64()).take(days.indices), per_second)
        for part in range(3)
    )
    shifted: pa.Array[Any] = call("add", ticks, call("if_else", call("less", ticks, change), before, after))
    return shifted


@lru_cache(maxsize=1 << 15)
def _offsets_around(day: int, zone: str) -> tuple[int, int, int]:
    """The offset before a change, the second of that change, and the offset after it.

    Division rounds towards zero, so `day` stands for a day on either side of its midnight.
    """
    from zoneinfo import ZoneInfo

    def offset(second: int) -> int:
        known = min(max(second, _PYTHON_SECONDS.start), _PYTHON_SECONDS.stop)
        local = (_EPOCH + timedelta(seconds=known)).astimezone(ZoneInfo(zone))
        return int((local.utcoffset() or timedelta()).total_seconds())

    seconds = range((day - 1) * _DAY, (day + 1) * _DAY)
    before, after = offset(seconds[0]), offset(seconds[-1])
    if before == after:
        return before, 0, after
    return before, seconds[bisect_left(seconds, True, key=lambda second: offset(second) != before)], after
