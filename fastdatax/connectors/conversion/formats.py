"""Checks the settings of `common.column` that a conversion will use. Imports no pyarrow."""

import codecs

from fastdatax.connectors.columns import Kind
from fastdatax.connectors.contract import ColumnFormats
from fastdatax.connectors.conversion.rules import Rule, rule
from fastdatax.connectors.java_time import DatePattern, time_zone
from fastdatax.errors import ConfigError

_MOMENTS = (Kind.DATE, Kind.DATETIME, Kind.INSTANT)


def check_formats(source: Kind, target: Kind, formats: ColumnFormats) -> None:
    """Raises now the ConfigError that a Converter would raise at its first row."""
    found = rule(source, target)
    if found in (Rule.ENCODE, Rule.DECODE):
        encoding_name(formats.encoding)
    if found in (Rule.PRINT, Rule.ENCODE) and source in (*_MOMENTS, Kind.DURATION):
        DatePattern(print_pattern(source, formats)).strftime()
    if found is Rule.PARSE and target in _MOMENTS:
        for pattern in (formats.datetime_format, formats.date_format, *formats.extra_formats):
            DatePattern(pattern)
    if found is Rule.PARSE and target is Kind.DURATION:
        DatePattern(formats.time_format)
    if found not in (Rule.SAME, Rule.CLOCK) and (source is Kind.INSTANT or target in _MOMENTS):
        time_zone(formats.time_zone)


def print_pattern(source: Kind, formats: ColumnFormats) -> str:
    patterns = {Kind.DATE: formats.date_format, Kind.DURATION: formats.time_format}
    return patterns.get(source, formats.datetime_format)


def encoding_name(name: str) -> str:
    """Python's name for a text encoding."""
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise ConfigError(
            f"The encoding {name!r} in common.column is unknown", "Use a name such as utf-8 or gbk."
        ) from None
