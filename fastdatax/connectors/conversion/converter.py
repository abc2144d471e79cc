"""Applies the table of `rules` to whole Arrow columns."""

from typing import Any

import pyarrow as pa

from fastdatax.connectors.arrow_types import arrow_type
from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.contract import ColumnFormats
from fastdatax.connectors.conversion import charsets, clocks, numbers, parsing, printing
from fastdatax.connectors.conversion.formats import encoding_name, print_pattern
from fastdatax.connectors.conversion.rows import Faults, only
from fastdatax.connectors.conversion.rules import TIMES, Rule, rule
from fastdatax.connectors.java_time import time_zone
from fastdatax.connectors.kernels import call, cast

_NUMBER_RULES = (Rule.WHOLE, Rule.NEAREST, Rule.ROUND)


class Converter:
    """Converts a column in the form that `best_form` picked into `arrow_type(target)`.

    The writer is left with its own limits: lengths, the range of its dates, NaN, and the digits of seconds.
    A NUMBER comes out as a decimal literal such as "-.5e+3", or as "NaN", "Infinity" or "-Infinity".
    """

    def __init__(
        self,
        source: Column,
        target: Column,
        formats: ColumnFormats,
        *,
        empty_as_null: bool = False,
        takes_flags: bool = False,
        exact: bool = False,
    ) -> None:
        """`empty_as_null` is for empty text into a number. `takes_flags` marks an integer column that serves
        as a boolean, and so takes "true". `exact` rejects what a DECIMAL would round.
        """
        self._takes_flags = source.kind is Kind.TEXT and (takes_flags or target.kind is Kind.BOOL)
        self._source, self._target, self._formats, self._exact = source.kind, target.kind, formats, exact
        self._type = arrow_type(target)
        self._name = f"{target.name} ({target.native_type or target.kind.value})"
        self._rule = rule(source.kind, target.kind)
        self.changes_nothing = self._rule is Rule.SAME or (
            source.kind is target.kind and arrow_type(source) == self._type
        )
        assert self._rule or self.changes_nothing, "best_form refuses this pair"
        into_number = self._rule in _NUMBER_RULES or target.kind is Kind.NUMBER
        self._empty_as_null = empty_as_null and source.kind is Kind.TEXT and into_number

    def convert(self, values: Any) -> tuple[Any, Faults]:
        """The converted column, and why each row that cannot arrive is NULL in it."""
        if self.changes_nothing:
            return values, {}
        if self._empty_as_null:
            values = only(values, call("not_equal", values, ""))
        if self._takes_flags:
            values = numbers.flags_as_digits(values)
        faults: Faults = {}
        converted = self._apply(values, faults)
        return converted, {
            row: f"Column {self._name} cannot hold the value: {why}" for row, why in faults.items()
        }

    def _apply(self, values: Any, faults: Faults) -> Any:
        match self._rule:
            case Rule.FLAG:
                return numbers.to_bool(values, faults)
            case Rule.WHOLE:
                return numbers.to_integer(values, self._type, faults)
            case Rule.NEAREST:
                return numbers.to_float(values, self._type, faults)
            case Rule.ROUND:
                return numbers.to_decimal(values, self._type, faults, exact=self._exact)
            case Rule.PRINT:
                return self._print(values, faults)
            case Rule.PARSE:
                return self._parse(values, faults)
            case Rule.ENCODE:
                return charsets.encode(
                    self._print(values, faults), encoding_name(self._formats.encoding), faults
                )
            case Rule.DECODE:
                return charsets.decode(values, encoding_name(self._formats.encoding), faults)
        return self._moments(self._microseconds(values, faults), faults)

    def _print(self, values: Any, faults: Faults) -> Any:
        if self._source not in TIMES:
            as_digit = self._source is Kind.BOOL and self._target is Kind.NUMBER
            return printing.number_text(cast(values, pa.int8()) if as_digit else values)
        text = printing.duration_text if self._source is Kind.DURATION else printing.clock_text
        return text(self._microseconds(values, faults), print_pattern(self._source, self._formats), faults)

    def _parse(self, texts: Any, faults: Faults) -> Any:
        if self._target is Kind.BOOL:
            return numbers.to_bool(texts, faults)
        if self._target is Kind.NUMBER:
            return numbers.parse_number(texts, faults)
        if self._target is Kind.DURATION:
            return parsing.parse_durations(texts, self._formats, faults).view(self._type)
        return self._moments(parsing.parse_moments(texts, self._target, self._formats, faults), faults)

    def _microseconds(self, values: Any, faults: Faults) -> Any:
        """Of an instant if the target is one, and otherwise of a wall clock."""
        if self._rule is Rule.EPOCH:
            counts = clocks.from_milliseconds(values, faults)
        else:
            counts = (
                clocks.midnights(values, faults) if self._source is Kind.DATE else values.view(pa.int64())
            )
        is_instant = self._source is Kind.INSTANT or self._rule is Rule.EPOCH
        if is_instant == (self._target is Kind.INSTANT):
            return counts
        bridge = clocks.wall_clocks if is_instant else clocks.instants
        return bridge(counts, time_zone(self._formats.time_zone), faults)

    def _moments(self, microseconds: Any, faults: Faults) -> Any:
        return (
            clocks.dates(microseconds, faults) if self._target is Kind.DATE else microseconds.view(self._type)
        )
