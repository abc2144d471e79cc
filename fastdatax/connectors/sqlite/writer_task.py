"""sqlitewriter's Task."""

import sqlite3
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from fastdatax.connectors.columns import Kind
from fastdatax.connectors.contract import Activity, TaskContext
from fastdatax.connectors.kernels import row_values
from fastdatax.connectors.sql.loader import BadRowError, InexactRowsError
from fastdatax.connectors.sql.reconnecting import TableSink
from fastdatax.connectors.sql.writer_job import WriteSettings, WriteWork
from fastdatax.connectors.sql.writer_task import SqlWriterTask
from fastdatax.connectors.sqlite import opaque
from fastdatax.connectors.sqlite.connection import connect, primary_code, translated, worded
from fastdatax.connectors.sqlite.encoding import ColumnEncoder
from fastdatax.connectors.sqlite.writer_job import Insert
from fastdatax.errors import RetryableError, WriteError

_DATA_ERRORS = (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG)
# Longer statements take longer to prepare and run no faster.
_MAX_STATEMENT_ROWS = 200


class SqliteWriterTask(SqlWriterTask):
    def open_sink(self, work: WriteWork) -> TableSink:
        return SqliteSink(work, self.settings, self.context)

    def next_sink(self, previous: "SqliteSink", work: WriteWork) -> TableSink:
        return SqliteSink(work, self.settings, self.context, previous)


class SqliteSink:
    """A `TableSink` that sends multi-row statements, on a connection in autocommit mode."""

    def __init__(
        self,
        work: WriteWork,
        settings: WriteSettings,
        context: TaskContext,
        previous: "SqliteSink | None" = None,
    ) -> None:
        self._context = context
        self._insert: Insert = work.extra
        self._columns = settings.columns
        self._encoders = [
            ColumnEncoder(
                source,
                target,
                settings.extra,
                empty_as_null=settings.empty_as_null,
                never_null=target.name in self._insert.never_null,
            )
            for source, target in zip(settings.columns, work.target.columns, strict=True)
        ]
        self._row = f"({','.join('?' * len(self._columns))})"
        self._failure = f"Writing to table {work.target.table} failed"
        self._connection: sqlite3.Connection = (
            previous._connection if previous else connect(work.target.login)
        )
        self._max_parameters = self._connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        self._in_transaction = self._has_savepoint = False

    def insert(self, rows: pa.RecordBatch) -> None:
        self._context.switch(Activity.ENCODING)
        width = rows.num_columns
        misfits: dict[int, str] = {}
        parameters: list[Any] = [None] * (width * rows.num_rows)
        for position, array in enumerate(rows.columns):
            parameters[position::width] = self._encoders[position].encode(array, misfits)
        self._context.switch(Activity.WRITING)
        if misfits:
            raise InexactRowsError(misfits)
        self._begin()
        step = width * max(1, min(_MAX_STATEMENT_ROWS, self._max_parameters // width))
        for start in range(0, len(parameters), step):
            self._insert_rows(parameters[start : start + step])

    def record(self, sql: str) -> int:
        self._begin()
        before = self._connection.total_changes
        self._execute(sql)
        return self._connection.total_changes - before

    def commit(self) -> None:
        if self._in_transaction:
            self._execute("COMMIT")
        self._in_transaction = self._has_savepoint = False

    def rollback(self) -> None:
        with translated(WriteError, self._failure):
            self._connection.rollback()
        self._in_transaction = self._has_savepoint = False

    def savepoint(self) -> None:
        self._begin()
        if self._has_savepoint:
            self._execute("RELEASE SAVEPOINT piece")
        self._execute("SAVEPOINT piece")
        self._has_savepoint = True

    def rollback_to_savepoint(self) -> None:
        self._execute("ROLLBACK TO SAVEPOINT piece")

    def rejected_values(self, batch: pa.RecordBatch, row: int) -> Sequence[object]:
        return opaque.printable(
            opaque.unpack(array.slice(row, 1))[0] if column.kind is Kind.OPAQUE else value
            for column, array, value in zip(self._columns, batch.columns, row_values(batch, row), strict=True)
        )

    def close(self) -> None:
        self._connection.close()

    def _begin(self) -> None:
        if not self._in_transaction:
            # Waits for the write lock at the start; SQLite would not wait for it in mid-transaction.
            self._execute("BEGIN IMMEDIATE")
            self._in_transaction = True

    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        try:
            self._connection.execute(sql, parameters)
        except sqlite3.Error as error:
            code = primary_code(error)
            if code in _DATA_ERRORS:
                raise BadRowError(str(error), ended_transaction=not self._connection.in_transaction) from None
            is_busy = code == sqlite3.SQLITE_BUSY
            raise worded(error, RetryableError if is_busy else WriteError, self._failure) from None

    def _insert_rows(self, parameters: list[Any]) -> None:
        width = len(self._columns)
        try:
            self._execute(self._insert.sql(",".join([self._row] * (len(parameters) // width))), parameters)
        except UnicodeEncodeError:
            for start in range(0, len(parameters), width):
                self._insert_broken_text(parameters[start : start + width])

    def _insert_broken_text(self, row: list[Any]) -> None:
        """The driver binds only valid text, so other text goes as bytes and is relabelled."""
        broken = list(map(opaque.is_broken_text, row))
        if any(broken) and self._connection.execute("PRAGMA encoding").fetchall() != [("UTF-8",)]:
            raise BadRowError("Text that is not UTF-8 cannot be stored in a UTF-16 database")
        placeholders = ",".join("CAST(? AS TEXT)" if is_broken else "?" for is_broken in broken)
        self._execute(self._insert.sql(f"({placeholders})"), opaque.printable(row))
