"""mysqlreader's Job: the shared one, plus the forms in which a TIMESTAMP can be delivered."""

from msgspec import structs

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.contract import JobContext
from fastdatax.connectors.mysql.dialect import MysqlDialect
from fastdatax.connectors.mysql.reader_zone import fixed_utc_offset
from fastdatax.connectors.mysql.types import EPOCH_ALIAS
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.options import SqlReaderOptions, listed
from fastdatax.connectors.sql.reader_job import SqlReaderJob


class MysqlReaderJob(SqlReaderJob[MysqlDialect]):
    def __init__(self, options: SqlReaderOptions, context: JobContext) -> None:
        super().__init__(options, context)
        # A statement can set a zone of its own, with SET STATEMENT or a SET_VAR hint.
        self._zones_are_fixed = not any(
            "time_zone" in sql.lower() for entry in options.connections for sql in listed(entry.query_sql)
        )

    def connect(self, login: Login) -> MysqlDialect:
        database = MysqlDialect(login)
        with database.translating_errors():
            self._zones_are_fixed &= fixed_utc_offset(database.connection) is not None
        return database

    def offer(self, column: Column, reference: str) -> Column:
        if column.kind is Kind.INSTANT and not reference and not self._zones_are_fixed:
            return structs.replace(column, kind=Kind.DATETIME, other_kinds=(Kind.OPAQUE,))
        return column

    def select_item(self, column: Column, reference: str) -> str | None:
        # The wall clock would merge the two instants of an hour that summer time repeats.
        # Through a view, MariaDB's UNIX_TIMESTAMP of a zero date is NULL.
        epoch = f"COALESCE(UNIX_TIMESTAMP({reference}), IF({reference} IS NULL, NULL, 0))"
        return f"{epoch} AS {EPOCH_ALIAS}" if column.kind is Kind.INSTANT else None
