"""Loads batches in transactions, replays those that the target rolls back, and isolates bad rows."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

import pyarrow as pa

from fastdatax.connectors.contract import TaskContext
from fastdatax.errors import ConnectError, RetryableError, WriteError

RETRY_DELAYS = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)


class BadRowError(Exception):
    """The target refused a statement because of the data in one of its rows.

    `row` counts from 0 in the rows given to `insert`. It is only a hint: that row is tried again alone.
    """

    def __init__(self, reason: str, row: int | None = None, ended_transaction: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.row = row
        self.ended_transaction = ended_transaction


class InexactRowsError(Exception):
    """These rows cannot arrive exactly. `stored` says that the statement ran and changed their values.

    `reasons` has at least one row, counted from 0 in the rows given to `insert`. It need not have them all.
    """

    def __init__(self, reasons: Mapping[int, str], stored: bool = False) -> None:
        super().__init__(reasons)
        self.reasons = reasons
        self.stored = stored


class LostConnectionError(RetryableError):
    """The connection ended. If that was during `commit`, the outcome is unknown, and nothing is replayed."""

    code = ConnectError.code


class Sink(Protocol):
    """One table on one connection. Any call but `rollback` may raise RetryableError."""

    def insert(self, rows: pa.RecordBatch) -> None:
        """Adds rows to the transaction, opening one if need be. After an error, some may be left in it."""

    def commit(self) -> None:
        """BadRowError means that a deferred check failed. LostConnectionError is an unknown outcome."""

    def rollback(self) -> None:
        """Also follows every RetryableError, when the transaction or the connection may be gone."""

    def savepoint(self) -> None:
        """Sets the only savepoint, in place of the last one, opening a transaction if need be."""

    def rollback_to_savepoint(self) -> None: ...


def row_values(batch: pa.RecordBatch, row: int) -> list[object]:
    values = []
    for column in batch.columns:
        try:
            values.append(column[row].as_py())
        except (OverflowError, ValueError):  # Python has no year 0
            values.append(column.slice(row, 1).cast(pa.string())[0].as_py())
    return values


class Loader:
    """Reports each row to the context once, when its transaction has ended."""

    def __init__(
        self,
        sink: Sink,
        context: TaskContext,
        *,
        transactional: bool = True,
        batch_size: int | None = None,
        rejected_values: Callable[[pa.RecordBatch, int], Sequence[object]] = row_values,
    ) -> None:
        self._sink = sink
        self._context = context
        self._transactional = transactional
        self._batch_size = batch_size
        self._rejected_values = rejected_values

    def load(self, batch: pa.RecordBatch) -> None:
        if not self._transactional:
            for row in range(batch.num_rows):
                self._load_without_transaction(batch.slice(row, 1))
            return
        step = self._batch_size or batch.num_rows
        for start in range(0, batch.num_rows, step):
            self._load_transaction(batch.slice(start, step))

    def _load_transaction(self, rows: pa.RecordBatch) -> None:
        try:
            rejects = self._commit_with_replays(rows)
        except BadRowError as error:
            # No savepoint can isolate an error that ends the transaction, so smaller transactions do.
            self._sink.rollback()
            if rows.num_rows == 1:
                self._report(rows, {0: error.reason})
                return
            for half in _halves(range(rows.num_rows)):
                self._load_transaction(rows.slice(half.start, len(half)))
        else:
            self._report(rows, rejects)

    def _commit_with_replays(self, rows: pa.RecordBatch) -> dict[int, str]:
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                rejects = self._insert_good_rows(rows)
                self._commit(rows.num_rows - len(rejects))
            except RetryableError as error:
                delay = next(delays, None)
                if delay is None:
                    tries = len(RETRY_DELAYS) + 1
                    raise WriteError(f"{error.cause.rstrip('.')} ({tries} tries)", error.remedy) from None
                time.sleep(delay)
                self._sink.rollback()
                self._context.tally("transactions_replayed", 1)
            else:
                return rejects

    def _commit(self, count: int) -> None:
        try:
            self._sink.commit()
        except LostConnectionError as error:
            if not count:
                raise
            raise ConnectError(
                f"{error.cause.rstrip('.')}. The outcome of a commit of {count:,} row(s) is unknown",
                "The target holds all of them or none, besides the rows counted as written.",
            ) from None

    def _insert_good_rows(self, rows: pa.RecordBatch) -> dict[int, str]:
        rejects: dict[int, str] = {}
        whole = range(rows.num_rows)
        pending = [whole]
        while pending:
            piece = pending.pop()
            if piece is not whole:
                self._sink.savepoint()
            try:
                self._sink.insert(rows.slice(piece.start, len(piece)))
                continue
            except InexactRowsError as error:
                rejects.update((piece[row], reason) for row, reason in error.reasons.items())
                parts = _around(piece, sorted(piece[row] for row in error.reasons))
            except BadRowError as error:
                if error.ended_transaction:
                    raise
                if len(piece) == 1:
                    rejects[piece.start] = error.reason
                parts = _narrowed(piece, error.row)
            if piece is whole:
                self._sink.rollback()
            else:
                self._sink.rollback_to_savepoint()
            pending += (part for part in reversed(parts) if part)
        return rejects

    def _load_without_transaction(self, row: pa.RecordBatch) -> None:
        rejects = {}
        try:
            self._sink.insert(row)
            self._sink.commit()
        except BadRowError as error:
            rejects[0] = error.reason
        except InexactRowsError as error:
            if error.stored:
                raise WriteError(
                    f"The target changed a value, in a table that cannot roll back: {error.reasons[0]}",
                    "The changed row is still there. Widen the column, or use a transactional table.",
                ) from None
            rejects[0] = error.reasons[0]
        except RetryableError as error:
            raise WriteError(
                error.cause, "The table cannot roll back, so the row is not written again."
            ) from None
        self._report(row, rejects)

    def _report(self, rows: pa.RecordBatch, rejects: Mapping[int, str]) -> None:
        self._context.committed(rows.num_rows - len(rejects))
        for row in sorted(rejects):
            self._context.reject(self._rejected_values(rows, row), rejects[row])


def _halves(piece: range) -> list[range]:
    middle = len(piece) // 2
    return [piece[:middle], piece[middle:]]


def _around(piece: range, rows: Iterable[int]) -> list[range]:
    """The runs between `rows`. Halving the last one keeps a batch full of bad rows from taking n² time."""
    runs, start = [], piece.start
    for row in rows:
        runs.append(range(start, row))
        start = row + 1
    return runs + _halves(range(start, piece.stop))


def _narrowed(piece: range, suspect: int | None) -> list[range]:
    if len(piece) == 1:
        return []
    if suspect is None or not 0 <= suspect < len(piece):
        return _halves(piece)
    return [piece[:suspect], piece[suspect : suspect + 1], *_halves(piece[suspect + 1 :])]
