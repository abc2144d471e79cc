"""sqlitereader's Task."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from fastdatax.connectors.columns import Column
from fastdatax.connectors.contract import TaskContext
from fastdatax.connectors.sql.dbapi_reader import DbApiReaderTask, Rows
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.reader_job import ReadSettings, ReadWork
from fastdatax.connectors.sqlite import opaque
from fastdatax.connectors.sqlite.connection import connect, translated
from fastdatax.connectors.sqlite.decoding import decode_column
from fastdatax.connectors.sqlite.url import parse_url
from fastdatax.errors import ReadError

# The driver drops the GIL for every value, and threads that fetch at once spend their time trading it.
_FETCH_TURN = threading.Lock()


class SqliteReaderTask(DbApiReaderTask):
    def __init__(self, settings: ReadSettings, context: TaskContext) -> None:
        super().__init__(settings, context)
        self._pinned: dict[tuple[Login, str], tuple[sqlite3.Connection, str]] = {}

    def pin(self, login: Login, sql: str) -> None:
        """Sets a statement's rows aside, before the job adds to them."""
        with translated(ReadError, f"Reading {parse_url(login.url).path} failed"):
            connection = connect(login)
            self._pinned[login, sql] = connection, _copy_aside(connection, sql, len(self.settings.columns))

    @contextmanager
    def execute(self, work: ReadWork) -> Iterator[Callable[[int], Rows]]:
        path = parse_url(work.login.url).path
        if pinned := self._pinned.get((work.login, work.sql)):
            with translated(ReadError, f"Reading {path} failed"):
                yield partial(_fetch, pinned[0].execute(pinned[1]))
            return
        with translated(ReadError, f"Reading {path} failed"), closing(connect(work.login)) as connection:
            sql = work.sql
            if path in self.settings.extra and _readers_block_writers(connection):
                sql = _copy_aside(connection, sql, len(work.columns))
            yield partial(_fetch, connection.execute(sql))

    def to_array(self, column: Column, values: Sequence[Any], misfits: dict[int, str]) -> Any:
        return decode_column(column, values, misfits)

    def rejected_values(self, row: Sequence[Any]) -> Sequence[object]:
        return opaque.printable(row)

    def close(self) -> None:
        for connection, _ in self._pinned.values():
            connection.close()


def _fetch(cursor: sqlite3.Cursor, count: int) -> Rows:
    with _FETCH_TURN:
        return cursor.fetchmany(count)


def _readers_block_writers(connection: sqlite3.Connection) -> bool:
    return connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]


def _copy_aside(connection: sqlite3.Connection, sql: str, width: int) -> str:
    """Moves a result to a temporary file, whose untyped columns change no value, and selects it there."""
    connection.execute(f"CREATE TEMP TABLE fastdatax_rows ({', '.join(f'c{n}' for n in range(width))})")
    connection.execute(f"INSERT INTO temp.fastdatax_rows {sql}")
    return "SELECT * FROM temp.fastdatax_rows ORDER BY rowid"
