"""Writes through a DB-API connection, for databases that have no native codec."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from fastdatax.connectors.contract import Activity, TaskContext
from fastdatax.connectors.kernels import row_values
from fastdatax.connectors.sql.loader import InexactRowsError

# Longer statements take longer to prepare and run no faster.
_MAX_STATEMENT_ROWS = 200


class DbApiSink(ABC):
    """A `TableSink` that sends multi-row statements, on a connection in autocommit mode."""

    begin_sql = "BEGIN"
    max_parameters = 999

    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self._in_transaction = False
        self._has_savepoint = False

    @abstractmethod
    def execute(self, sql: str) -> None:
        """Turns the driver's errors into BadRowError, RetryableError or WriteError."""

    @abstractmethod
    def insert_rows(self, count: int, parameters: list[Any]) -> None:
        """Runs one statement for `count` rows, whose values follow each other. Fails like `execute`."""

    @abstractmethod
    def to_parameters(self, position: int, array: "pa.Array[Any]", misfits: dict[int, str]) -> Sequence[Any]:
        """Converts a column, and records in `misfits` why a row's value would not arrive exactly."""

    @abstractmethod
    def abort(self) -> None:
        """Rolls back, unless the database has done so already."""

    @abstractmethod
    def close(self) -> None: ...

    def rejected_values(self, batch: pa.RecordBatch, row: int) -> Sequence[object]:
        return row_values(batch, row)

    def insert(self, rows: pa.RecordBatch) -> None:
        self._context.switch(Activity.ENCODING)
        width = rows.num_columns
        misfits: dict[int, str] = {}
        parameters: list[Any] = [None] * (width * rows.num_rows)
        for position, array in enumerate(rows.columns):
            parameters[position::width] = self.to_parameters(position, array, misfits)
        self._context.switch(Activity.WRITING)
        if misfits:
            raise InexactRowsError(misfits)
        self._begin()
        step = width * max(1, min(_MAX_STATEMENT_ROWS, self.max_parameters // width))
        for start in range(0, len(parameters), step):
            part = parameters[start : start + step]
            self.insert_rows(len(part) // width, part)

    def commit(self) -> None:
        if self._in_transaction:
            self.execute("COMMIT")
        self._in_transaction = self._has_savepoint = False

    def rollback(self) -> None:
        self.abort()
        self._in_transaction = self._has_savepoint = False

    def savepoint(self) -> None:
        self._begin()
        if self._has_savepoint:
            self.execute("RELEASE SAVEPOINT piece")
        self.execute("SAVEPOINT piece")
        self._has_savepoint = True

    def rollback_to_savepoint(self) -> None:
        self.execute("ROLLBACK TO SAVEPOINT piece")

    def _begin(self) -> None:
        if not self._in_transaction:
            self.execute(self.begin_sql)
            self._in_transaction = True
