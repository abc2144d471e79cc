"""Turns batches into lines of text, a whole column at a time and without losing a digit."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import pyarrow as pa
from pyarrow._compute import JoinOptions, PadOptions, ReplaceSliceOptions, ReplaceSubstringOptions

from fastdatax.connectors.kernels import call, cast
from fastdatax.connectors.stream.writer_job import TextFormats

_HOUR = 3_600_000_000
_WALL_CLOCK = pa.timestamp("us")
# Control characters other than tab and line feed, which a terminal would obey.
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class Renderer:
    def __init__(
        self,
        formats: TextFormats,
        delimiter: str,
        for_terminal: bool,
        reject: Callable[[Sequence[object], str], None],
    ) -> None:
        self._formats = formats
        self._delimiter = delimiter
        self._for_terminal = for_terminal
        self._reject = reject

    def lines(self, batch: pa.RecordBatch) -> tuple[memoryview, int]:
        """The batch's lines and their number. A row whose bytes are not text is rejected."""
        faults: dict[int, str] = {}
        fields = [
            self._decode(values, name, faults) if pa.types.is_binary(values.type) else self._text(values)
            for name, values in zip(batch.schema.names, batch.columns, strict=True)
        ]
        lines = _join(*fields, separator=self._delimiter)
        if self._for_terminal:
            lines = call(
                "replace_substring_regex", lines, options=ReplaceSubstringOptions(_CONTROLS, "\ufffd")
            )
        if faults:
            for row, reason in sorted(faults.items()):
                pairs = zip(batch.columns, fields, strict=True)
                values = [(raw if pa.types.is_binary(raw.type) else text)[row].as_py() for raw, text in pairs]
                self._reject(values, reason)
            lines = call("filter", lines, pa.array([row not in faults for row in range(len(lines))]))
        lines = _join(lines, "\n")
        _, offsets, text = lines.buffers()
        return memoryview(text)[: memoryview(offsets).cast("i")[len(lines)]], len(lines)

    def _text(self, values: Any) -> Any:
        if pa.types.is_floating(values.type):
            return _replace(_replace(cast(values, pa.string()), "nan", "NaN"), "inf", "Infinity")
        if pa.types.is_decimal(values.type):
            return _decimal_text(values)
        if pa.types.is_duration(values.type):
            return _duration_text(values.view(pa.int64()))
        if pa.types.is_date(values.type):
            return _time_text(values, self._formats.date)
        if pa.types.is_timestamp(values.type):
            clock = _wall_clock(values, self._formats.zone) if values.type.tz else values
            return _time_text(clock, self._formats.datetime)
        return cast(values, pa.string())

    def _decode(self, values: Any, name: str, faults: dict[int, str]) -> Any:
        encoding = self._formats.encoding
        if encoding == "utf-8":
            try:
                return cast(values, pa.string())
            except pa.ArrowInvalid:
                pass  # Arrow does not say which values are at fault.
        texts = []
        for row, value in enumerate(values.to_pylist()):
            try:
                texts.append(None if value is None else value.decode(encoding))
            except UnicodeError:
                texts.append(None)
                faults[row] = f"The bytes in column {name} are not {encoding} text"
        return pa.array(texts, pa.string())


def _decimal_text(values: Any) -> Any:
    """Arrow's own text has an exponent for small values, so the point is set into the unscaled digits."""
    scale = values.type.scale
    decimal = pa.decimal128 if pa.types.is_decimal128(values.type) else pa.decimal256
    signed = cast(values.view(decimal(values.type.precision, 0)), pa.string())
    if not scale:
        return signed
    digits = _zero_padded(_replace(signed, "-", ""), scale + 1)
    pointed = call("binary_replace_slice", digits, options=ReplaceSliceOptions(-scale, -scale, "."))
    return _signed(pointed, call("less", call("sign", values), 0))


def _duration_text(microseconds: Any) -> Any:
    length = call("abs", microseconds)
    hours = call("divide", length, _HOUR)
    clock = cast(call("subtract", length, call("multiply", hours, _HOUR)).view(pa.time64("us")), pa.string())
    after_hours = call("binary_replace_slice", clock, options=ReplaceSliceOptions(0, 2, ""))
    text = _join(_zero_padded(cast(hours, pa.string()), 2), _replace(after_hours, ".000000", ""))
    return _signed(text, call("less", microseconds, 0))


def _time_text(values: Any, pattern: str | None) -> Any:
    if pattern is None:
        return _replace(cast(values, pa.string()), ".000000", "")
    import polars as pl

    return cast(pl.Series(values).cast(pl.Datetime("us")).dt.to_string(pattern).to_arrow(), pa.string())


def _wall_clock(instants: Any, zone: timedelta | str) -> Any:
    if isinstance(zone, timedelta):
        return call("add", instants.view(_WALL_CLOCK), pa.scalar(zone))
    # Arrow's zone rules end in 2037.
    import polars as pl

    return pl.Series(instants).dt.convert_time_zone(zone).dt.replace_time_zone(None).to_arrow()


def _signed(text: Any, negative: Any) -> Any:
    return call("if_else", negative, _join("-", text), text)


def _zero_padded(text: Any, width: int) -> Any:
    return call("ascii_lpad", text, options=PadOptions(width, "0"))


def _replace(text: Any, old: str, new: str) -> Any:
    return call("replace_substring", text, options=ReplaceSubstringOptions(old, new))


def _join(*parts: Any, separator: str = "") -> Any:
    return call("binary_join_element_wise", *parts, separator, options=JoinOptions("replace", "null"))
