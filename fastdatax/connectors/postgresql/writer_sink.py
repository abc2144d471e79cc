"""Sends rows to one table, in one statement for each batch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import psycopg
import pyarrow as pa
from psycopg.adapt import Transformer
from psycopg.errors import error_from_result
from psycopg.generators import copy_end, execute
from psycopg.pq import ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

from fastdatax.connectors.columns import Kind
from fastdatax.connectors.contract import Activity, TaskContext
from fastdatax.connectors.conversion.converter import Converter
from fastdatax.connectors.kernels import row_values
from fastdatax.connectors.postgresql.connection import (
    Connection,
    ended,
    is_lost,
    quote,
    text_literal,
)
from fastdatax.connectors.postgresql.dialect import open_connection
from fastdatax.connectors.postgresql.libpq import send_copy_data
from fastdatax.connectors.postgresql.writer_durability import ServerLife, settle
from fastdatax.connectors.postgresql.writer_errors import REPEATED_KEY, classify
from fastdatax.connectors.postgresql.writer_job import TableSettings
from fastdatax.connectors.sql.duplicates import Keys, key_query
from fastdatax.connectors.sql.loader import InexactRowsError, LostConnectionError
from fastdatax.connectors.sql.retries import Retries
from fastdatax.connectors.sql.writer_job import WriteSettings, WriteWork
from fastdatax.errors import ConnectError, RetryableError, WriteError
from fastdatax.native.postgresql_encoder import BatchEncoder


class PostgresqlSink:
    """A `ServerSink`."""

    loses_all_with_connection = True

    def __init__(
        self,
        work: WriteWork,
        settings: WriteSettings,
        context: TaskContext,
        previous: PostgresqlSink | None = None,
    ) -> None:
        table: TableSettings = work.extra
        self._target, self._plan = work.target, table.plan
        self._settings, self._context = settings, context
        self._converters = [
            Converter(source, field.column, settings.extra, empty_as_null=settings.empty_as_null)
            for source, field in zip(settings.columns, self._plan.fields, strict=True)
        ]
        self._encoder = BatchEncoder(self._plan.fields)
        deferral = "SET LOCAL synchronous_commit = off; " if table.defers_flush else ""
        self._begin = f"BEGIN; {deferral}SELECT pg_catalog.txid_current(); "
        self._insert = self._plan.insert
        self._transaction = 0  # the id of the open one
        self._has_savepoint = False
        self._tallies: Counter[str] = Counter()
        self._connection: Connection = previous._connection if previous else self._connect()
        with self._translating_errors():
            self._life: ServerLife = previous._life if previous else ServerLife.read(self._connection)

    def insert(self, rows: pa.RecordBatch) -> None:
        self._context.switch(Activity.ENCODING)
        data, faults = self._encode(rows)
        self._context.switch(Activity.WRITING)
        if faults:
            raise InexactRowsError(faults)
        with self._translating_errors():
            result = self._copy(*data) if self._plan.copy else self._insert_arrays(data)
        if self._plan.shortfall:
            self._tallies[self._plan.shortfall] += max(rows.num_rows - (result.command_tuples or 0), 0)

    def record(self, sql: str) -> int:
        with self._translating_errors():
            return self._send(sql).command_tuples or 0

    def stored_keys(self, column: str, wanted: Keys) -> list[str]:
        with self._translating_errors():
            found = self._send(key_query(self._plan.table, quote(column), wanted, text_literal))
        return [(found.get_value(row, 0) or b"").decode() for row in range(found.ntuples)]

    def commit(self) -> None:
        if self._is_idle:
            return
        try:
            with self._translating_errors(ended_transaction=True):
                result = self._send("COMMIT")
        except LostConnectionError as error:
            self._recover_commit(error)
        else:
            if result.command_status != b"COMMIT":
                raise WriteError(f"The server rolled back a write to table {self._target.table}")
        for event, count in (+self._tallies).items():
            self._context.tally(event, count)
        self._forget_transaction()

    def rollback(self) -> None:
        if not self._is_idle:
            with self._translating_errors():
                self._send("ROLLBACK")
        self._forget_transaction()

    def savepoint(self) -> None:
        with self._translating_errors():
            self._send(f"{'RELEASE fastdatax; ' if self._has_savepoint else ''}SAVEPOINT fastdatax")
        self._has_savepoint = True

    def rollback_to_savepoint(self) -> None:
        with self._translating_errors():
            self._send("ROLLBACK TO fastdatax")

    def has_same_server(self, first: PostgresqlSink) -> bool:
        return self._life.continues(first._life)

    def rejected_values(self, batch: pa.RecordBatch, row: int) -> list[object]:
        values = row_values(batch, row)
        for position, field in enumerate(self._plan.fields):
            value = values[position]
            if field.column.kind is Kind.OPAQUE and isinstance(value, bytes):
                with suppress(psycopg.DataError):  # what Python cannot hold stays in its binary form
                    values[position] = Transformer().get_loader(field.oid, Format.BINARY).load(value)
        return values

    def close(self) -> None:
        self._connection.close()

    @property
    def _is_idle(self) -> bool:
        return self._connection.pgconn.transaction_status == TransactionStatus.IDLE

    def _connect(self) -> Connection:
        return open_connection(self._target.login, self._settings.extra.time_zone)

    def _encode(self, rows: pa.RecordBatch) -> tuple[list[memoryview], dict[int, str]]:
        arrays, reasons = [], {}
        for converter, values in zip(self._converters, rows.columns, strict=True):
            array, misfits = converter.convert(values)
            arrays.append(array)
            reasons.update(misfits)
        data, faults = (self._encoder.as_copy if self._plan.copy else self._encoder.as_arrays)(arrays)
        for row, (position, fault) in faults.items():
            name, declared = self._target.columns[position].name, self._plan.declared[position]
            reasons.setdefault(row, f"Column {name}, {declared}, {fault}")
        return data, reasons

    def _copy(self, data: memoryview) -> PGresult:
        connection = self._connection
        self._send(self._plan.copy)
        connection.wait(send_copy_data(connection.pgconn, data))
        return connection.wait(copy_end(connection.pgconn, None))

    def _insert_arrays(self, arrays: list[memoryview]) -> PGresult:
        if self._is_idle:
            self._send("")
        self._connection.pgconn.send_query_params(
            self._insert.encode(), arrays, param_formats=[Format.BINARY] * len(arrays)
        )
        try:
            return self._results()[-1]
        except psycopg.Error as error:
            if error.sqlstate == REPEATED_KEY:
                # The loader comes back with these rows, and from then on they are thinned first.
                self._insert = self._plan.insert_last_of_each_key or self._insert
            raise

    def _send(self, sql: str) -> PGresult:
        """Opens a transaction, if there is none, in the same round trip."""
        begins = self._is_idle
        self._connection.pgconn.send_query((self._begin + sql if begins else sql).encode())
        results = self._results()
        if begins:
            self._transaction = next(int(each.get_value(0, 0) or 0) for each in results if each.ntuples)
        return results[-1]

    def _results(self) -> list[PGresult]:
        results: list[PGresult] = self._connection.wait(execute(self._connection.pgconn))
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
        return results

    def _forget_transaction(self) -> None:
        self._transaction, self._has_savepoint = 0, False
        self._tallies.clear()

    def _recover_commit(self, loss: LostConnectionError) -> None:
        """Returns if the transaction did commit. Either way, a new connection takes the lost one's place."""
        self.close()
        if self._plan.may_be_foreign:
            raise loss
        retries = Retries()
        while True:
            try:
                self._connection = self._connect()
                committed = self._settle(self._connection)
                break
            except (ConnectError, psycopg.Error):
                self.close()
                try:
                    retries.wait_after(loss)
                except ConnectError:
                    raise loss from None
        if committed is None:
            raise loss
        if not committed:
            raise RetryableError(loss.cause)

    def _settle(self, connection: Connection) -> bool | None:
        # After a crash, the id may have gone to another transaction.
        if not ServerLife.read(connection).continues(self._life):
            return None
        return settle(connection, self._transaction)

    def _release_locks(self) -> None:
        """A transaction that the server still thinks open would block its own replay."""
        with suppress(ConnectError, psycopg.Error), closing(self._connect()) as connection:
            self._settle(connection)

    @contextmanager
    def _translating_errors(self, ended_transaction: bool = False) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            if not is_lost(error) and not self._connection.closed:
                raise classify(error, self._target.table, ended_transaction) from None
            cause = ended(self._connection, error)
            if self._transaction and not ended_transaction:
                self.close()
                self._release_locks()
            raise LostConnectionError(cause) from None
