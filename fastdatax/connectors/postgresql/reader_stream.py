"""The bytes of one COPY TO STDOUT, straight from the libpq that psycopg has loaded."""

import ctypes
import sys
from functools import cache
from typing import cast

import psycopg
from psycopg.errors import error_from_result
from psycopg.generators import execute, fetch_many
from psycopg.pq import ExecStatus, PGconn

from fastdatax.connectors.postgresql.connection import Connection
from fastdatax.errors import ConfigError
from fastdatax.native.postgresql_receiver import Receiver


class CopyStream:
    """Raises psycopg's errors."""

    def __init__(self, connection: Connection, statement: str) -> None:
        functions = _libpq_functions()
        self._connection = connection
        self._row_count: int | None = None
        pgconn = connection.pgconn
        # The extended protocol takes one statement only.
        pgconn.send_query_params(statement.encode(), None)
        result, *_ = connection.wait(execute(pgconn))
        if result.status != ExecStatus.COPY_OUT:
            raise error_from_result(result)
        self._receiver = Receiver(cast(int, pgconn.pgconn_ptr), *functions, pgconn.socket)

    def receive_into(self, room: memoryview) -> int:
        """Waits for more bytes. Returns 0 only when the server has reported the COPY's success."""
        connection, receiver = self._connection, self._receiver
        while not (count := receiver.receive_into(room)):
            if receiver.lost:
                raise psycopg.OperationalError(connection.pgconn.error_message.decode(errors="replace"))
            if receiver.ended:
                self._take_result()
                break
            if 0 < (connection.url.socket_seconds or 0) <= receiver.silent_seconds:
                raise connection.give_up()
        return count

    def finish(self) -> int | None:
        """The number of rows that the server says it sent, or None if it has still more to send."""
        self.receive_into(memoryview(bytearray(1)))
        return self._row_count

    def _take_result(self) -> None:
        for result in self._connection.wait(fetch_many(self._connection.pgconn)):
            if result.status != ExecStatus.COMMAND_OK:
                raise error_from_result(result)
            self._row_count = result.command_tuples


@cache
def _libpq_functions() -> tuple[int, int]:
    if psycopg.pq.__impl__ == "python":
        raise ConfigError(
            "postgresqlreader needs psycopg's compiled part",
            "Run pip install 'psycopg[binary]', and leave PSYCOPG_IMPL unset.",
        )
    # A shared object also answers for the libraries that it is linked to.
    library = ctypes.CDLL(sys.modules[PGconn.__module__].__file__)
    take, consume = (
        ctypes.cast(function, ctypes.c_void_p).value or 0
        for function in (library.PQgetlineAsync, library.PQconsumeInput)
    )
    return take, consume
