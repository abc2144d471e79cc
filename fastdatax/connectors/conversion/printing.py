"""Prints whole columns as text, without losing a digit."""

from typing import Any

import pyarrow as pa
from pyarrow._compute import PadOptions, ReplaceSliceOptions, ReplaceSubstringOptions

from fastdatax.connectors.conversion.clocks import DAY, SECOND
from fastdatax.connectors.conversion.formats import ISO_DATE, ISO_DATETIME, ISO_TIME
from fastdatax.connectors.conversion.numbers import OUT_OF_RANGE
from fastdatax.connectors.conversion.rows import Faults, either, keep
from fastdatax.connectors.java_time import DatePattern
from fastdatax.connectors.kernels import call, cast, concatenated

_HOUR = 3600 * SECOND
_FIRST_DAY, _LAST_DAY = -12687428, 11248737  # the years that Arrow prints: -32767 to 32767


def number_text(values: Any) -> Any:
    if pa.types.is_floating(values.type):
        texts = cast(values, pa.string())
        if call("is_finite", values).false_count:
            return _replace(_replace(texts, "nan", "NaN"), "inf", "Infinity")
        return texts
    return _decimal_text(values) if pa.types.is_decimal(values.type) else cast(values, pa.string())


def clock_text(clocks: Any, pattern: str, faults: Faults) -> Any:
    fits = call("and", call("greater_equal", clocks, _FIRST_DAY * DAY), call("less", clocks, _LAST_DAY * DAY))
    clocks = keep(clocks, fits, faults, OUT_OF_RANGE)
    moments = clocks.view(pa.timestamp("us"))
    if pattern == ISO_DATE:
        return cast(cast(moments, pa.date32()), pa.string())
    if pattern == ISO_DATETIME:
        return _iso_text(clocks)
    import polars as pl

    series, strftime = pl.Series(moments), DatePattern(pattern).strftime()

    def text(strftime: str) -> Any:
        return cast(series.dt.to_string(strftime).to_arrow(), pa.string())

    is_whole = call("equal", call("multiply", call("divide", clocks, 1000), 1000), clocks)
    if "SSS" not in pattern or not is_whole.false_count:
        return text(strftime)
    return call("if_else", is_whole, text(strftime), text(strftime.replace("%3f", "%6f")))


def duration_text(microseconds: Any, pattern: str, faults: Faults) -> Any:
    """What is not a time of day has no other form than hours, minutes and seconds."""
    if pattern == ISO_TIME:
        return _hours_text(microseconds, faults)
    in_day = call("and", call("greater_equal", microseconds, 0), call("less", microseconds, DAY))
    return either(
        microseconds, in_day, lambda times, found: clock_text(times, pattern, found), _hours_text, faults
    )


def _iso_text(clocks: Any) -> Any:
    """Whole seconds have no fraction. Most columns have only those or none, and so need no editing."""
    seconds = call("divide", clocks, SECOND)
    is_whole = call("equal", call("multiply", seconds, SECOND), clocks)
    if not is_whole.false_count:
        return cast(seconds.view(pa.timestamp("s")), pa.string())
    texts = cast(clocks.view(pa.timestamp("us")), pa.string())
    return _replace(texts, ".000000", "") if is_whole.true_count else texts


def _hours_text(microseconds: Any, _: Faults) -> Any:
    hours = call("divide", microseconds, _HOUR)
    rest = call("abs", call("subtract", microseconds, call("multiply", hours, _HOUR)))
    clock = cast(rest.view(pa.time64("us")), pa.string())
    after_hours = call("binary_replace_slice", clock, options=ReplaceSliceOptions(0, 2, ""))
    text = concatenated(
        _zero_padded(cast(call("abs", hours), pa.string()), 2), _replace(after_hours, ".000000", "")
    )
    return _signed(text, call("less", microseconds, 0))


def _decimal_text(values: Any) -> Any:
    """Arrow's own text has an exponent for small values, so the point is set into the unscaled digits."""
    scale = values.type.scale
    if scale <= 6:
        return cast(values, pa.string())
    decimal = pa.decimal128 if pa.types.is_decimal128(values.type) else pa.decimal256
    signed = cast(values.view(decimal(values.type.precision, 0)), pa.string())
    digits = _zero_padded(_replace(signed, "-", ""), scale + 1)
    pointed = call("binary_replace_slice", digits, options=ReplaceSliceOptions(-scale, -scale, "."))
    return _signed(pointed, call("less", call("sign", values), 0))


def _signed(text: Any, negative: Any) -> Any:
    return call("if_else", negative, concatenated("-", text), text)


def _zero_padded(text: Any, width: int) -> Any:
    return call("ascii_lpad", text, options=PadOptions(width, "0"))


def _replace(text: Any, old: str, new: str) -> Any:
    return call("replace_substring", text, options=ReplaceSubstringOptions(old, new))
