"""Plans the INSERT into one table, for the Job to check and the Task to run."""

import codecs
from datetime import timedelta

from msgspec import Struct, structs

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.contract import ColumnFormats
from fastdatax.connectors.java_time import time_zone
from fastdatax.connectors.mysql.connection import Connection, quote
from fastdatax.connectors.mysql.dialect import MysqlFacts
from fastdatax.connectors.mysql.writer_parameters import (
    Family,
    Form,
    Parameter,
    choose_parameter,
    is_instant,
    members,
    target_family,
)
from fastdatax.connectors.mysql.writer_session import Session
from fastdatax.connectors.sql.text import name_parts
from fastdatax.connectors.sql.writer_job import Target, WriteMode, WriteSettings
from fastdatax.errors import ConfigError

_VERBS = {WriteMode.IGNORE: "INSERT IGNORE", WriteMode.REPLACE: "REPLACE"}
_MICROSECOND = timedelta(microseconds=1)

# A wall clock moves from the session's own zone to the fixed one. One in a skipped hour has no instant,
# and becomes text that the column refuses.
_REZONED = (
    "CASE WHEN ? IS NULL THEN NULL WHEN CAST(? AS CHAR) LIKE '0000-00-00%' THEN '0000-00-00' "
    "WHEN CONVERT_TZ(CONVERT_TZ(?, {own}, {fixed}), {fixed}, {own}) = CAST(? AS DATETIME(6)) "
    "THEN CONVERT_TZ(?, {own}, {fixed}) ELSE 'no such time in the session zone' END"
)


class Binding(Struct, frozen=True):
    """One placeholder of a row."""

    position: int  # of the column, in the source and in `Target.columns`
    parameter: Parameter
    zone: str = ""  # the named zone whose wall clock an instant becomes
    members: tuple[str, ...] | None = None  # of an ENUM or SET


class InsertPlan(Struct, frozen=True):
    head: str
    row: str
    tail: str
    bindings: tuple[Binding, ...]
    fixes_zone: bool

    def sql(self, rows: int) -> str:
        return self.head + ",".join([self.row] * rows) + self.tail


def mysql_facts(target: Target) -> MysqlFacts:
    assert isinstance(target.facts, MysqlFacts)
    return target.facts


def plan_insert(
    target: Target, settings: WriteSettings, connection: Connection, session: Session
) -> InsertPlan:
    """`settings.extra` is the job's ColumnFormats."""
    _check_columns(target, settings.mode)
    pairs = list(zip(settings.columns, target.columns, strict=True))
    fixes_zone = any(is_instant(*pair) and pair[1].native_type == "timestamp" for pair in pairs)
    zero_as_null = connection.url.zero_dates_as_null
    bindings, expressions = [], []
    for position, (source, column) in enumerate(pairs):
        parameter = _parameter(source, column, target, settings)
        refuses_zero = "NO_ZERO_DATE" in session.modes and target_family(column) is Family.DATE
        binding = Binding(position, structs.replace(parameter, zero_as_null=zero_as_null or refuses_zero))
        expression = "?"
        if is_instant(source, column):
            fixed = timedelta(minutes=session.fixed_minutes)
            zone = fixed if column.native_type == "timestamp" else time_zone(settings.extra.time_zone)
            binding = _in_zone(binding, zone)
        elif column.native_type == "timestamp" and fixes_zone and session.zone != session.fixed_zone:
            own, pinned = connection.escape(session.zone), connection.escape(session.fixed_zone)
            expression = _REZONED.format(own=own, fixed=pinned)
        if column.native_type in ("enum", "set") and settings.mode is not WriteMode.IGNORE:
            declaration = mysql_facts(target).declarations[column.name]
            binding = structs.replace(binding, members=tuple(members(declaration)))
        bindings += [binding] * expression.count("?")
        expressions.append(expression)
    table = ".".join(map(quote, name_parts(target.table)))
    names = [quote(column.name) for column in target.columns]
    updates = ", ".join(f"{name} = VALUES({name})" for name in names)
    return InsertPlan(
        head=f"{_VERBS.get(settings.mode, 'INSERT')} INTO {table} ({', '.join(names)}) VALUES ",
        row=f"({','.join(expressions)})",
        tail=f" ON DUPLICATE KEY UPDATE {updates}" if settings.mode is WriteMode.UPDATE else "",
        bindings=tuple(bindings),
        fixes_zone=fixes_zone,
    )


def _parameter(source: Column, column: Column, target: Target, settings: WriteSettings) -> Parameter:
    facts = mysql_facts(target)
    declaration = facts.declarations[column.name]
    lenient = settings.mode is WriteMode.IGNORE
    parameter = choose_parameter(
        source, column, declaration, empty_as_null=settings.empty_as_null, lenient=lenient
    )
    if source.kind is Kind.BYTES and parameter.form is Form.TEXT:
        _check_encoding(settings.extra, column)
    # A trigger may fill in a NULL. Into a TIMESTAMP, the server itself would put the present time.
    may_be_filled = column.name == facts.auto_increment or (
        (facts.has_triggers or facts.is_view) and column.native_type != "timestamp"
    )
    return structs.replace(parameter, required=not (declaration.nullable or may_be_filled or lenient))


def _in_zone(binding: Binding, zone: timedelta | str) -> Binding:
    parameter = binding.parameter
    if isinstance(zone, timedelta):
        return structs.replace(binding, parameter=structs.replace(parameter, shift=zone // _MICROSECOND))
    kind = Kind.DATETIME if parameter.source.kind is Kind.INSTANT else Kind.INT64
    shifted = structs.replace(parameter, source=structs.replace(parameter.source, kind=kind))
    return structs.replace(binding, parameter=shifted, zone=zone)


def _check_encoding(formats: ColumnFormats, column: Column) -> None:
    try:
        is_utf8 = codecs.lookup(formats.encoding).name == "utf-8"
    except LookupError:
        is_utf8 = False
    if not is_utf8:
        raise ConfigError(
            f"Bytes go into the text column {column.name}, and common.column.encoding is {formats.encoding}",
            "mysqlwriter reads bytes as UTF-8 only. Convert them in the reader, or use a binary column.",
        )


def _check_columns(target: Target, mode: WriteMode) -> None:
    facts = mysql_facts(target)
    written = {column.name for column in target.columns}
    fills_gaps = facts.has_triggers or facts.is_view or mode is WriteMode.IGNORE
    for name, declaration in facts.declarations.items():
        if declaration.generated and name in written:
            raise ConfigError(
                f"Column {name} of table {target.table} is generated", "Leave it out on both sides."
            )
        if declaration.needs_value and name not in written and not fills_gaps:
            raise ConfigError(
                f"Column {name} of table {target.table} is NOT NULL, has no default, and is not written",
                "Add it to the column lists, or give it a default.",
            )
