"""postgresqlreader's Task: runs each statement as a binary COPY."""

from collections.abc import Iterator

import psycopg
import pyarrow as pa
from psycopg.pq import TransactionStatus

from fastdatax.connectors.contract import TaskContext
from fastdatax.connectors.postgresql.connection import Connection, describe, is_lost
from fastdatax.connectors.postgresql.dialect import describe_query, open_connection, remedy_for
from fastdatax.connectors.postgresql.reader_job import READING_DEFAULTS
from fastdatax.connectors.postgresql.reader_layout import check_unchanged, choose_layout, copy_statement
from fastdatax.connectors.postgresql.reader_result import batches
from fastdatax.connectors.postgresql.reader_stream import CopyStream
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.reader_job import ReadSettings, ReadWork
from fastdatax.connectors.sql.reader_task import SqlReaderTask
from fastdatax.errors import ConnectError, ReadError


class PostgresqlReaderTask(SqlReaderTask):
    def __init__(self, settings: ReadSettings, context: TaskContext) -> None:
        super().__init__(settings, context)
        self._login: Login | None = None
        self._connection: Connection | None = None

    def fetch(self, work: ReadWork) -> Iterator[pa.RecordBatch]:
        if self._connection is None or work.login != self._login:
            self.close()
            self._connection = open_connection(work.login, self.settings.extra, READING_DEFAULTS)
            self._login = work.login
        connection = self._connection
        try:
            yield from self._copy(connection, work)
        except psycopg.Error as error:
            if is_lost(error):
                raise ConnectError(
                    f"The connection to {connection.address} ended during the read: {describe(error)}",
                    "Check the server's log, and any socketTimeout in jdbcUrl.",
                ) from None
            cause = f"Reading from {connection.address} failed: {describe(error)}"
            raise ReadError(cause, remedy_for(error)) from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._login = None

    def _copy(self, connection: Connection, work: ReadWork) -> Iterator[pa.RecordBatch]:
        # In a transaction, the locks that describing takes keep the types as they are until the COPY.
        is_alone = connection.pgconn.transaction_status == TransactionStatus.IDLE
        if is_alone:
            connection.run("BEGIN")
        check_unchanged(work.columns, describe_query(connection, work.sql))
        layouts = list(map(choose_layout, work.columns))
        yield from batches(CopyStream(connection, copy_statement(work.sql, layouts)), layouts, self.context)
        if is_alone:
            connection.run("COMMIT")
