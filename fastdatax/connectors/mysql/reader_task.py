"""mysqlreader's Task: runs each statement as a prepared one, for the binary protocol."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa
import pymysql

from fastdatax.connectors.arrow_types import arrow_schema
from fastdatax.connectors.contract import TaskContext
from fastdatax.connectors.mysql import snapshot
from fastdatax.connectors.mysql.connection import Connection, describe, is_lost
from fastdatax.connectors.mysql.dialect import open_connection
from fastdatax.connectors.mysql.reader_layout import CHANGED_REMEDY, Session, choose_layout
from fastdatax.connectors.mysql.reader_result import Result
from fastdatax.connectors.mysql.reader_zone import fixed_utc_offset
from fastdatax.connectors.mysql.wire import Wire
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.reader_job import ReadSettings, ReadWork
from fastdatax.connectors.sql.reader_task import SqlReaderTask
from fastdatax.errors import ConnectError, ReadError

# A throttled job, or a slow target, leaves the server waiting. The timeouts are the most that Windows allows.
# A sql_select_limit would end the result early, and without a word.
_READING_SESSION = (
    "SET net_write_timeout = 2147483, wait_timeout = 2147483, sql_select_limit = 18446744073709551615"
)
# The warnings with which a server hands over less than the query asks for.
_LOSS_REMEDIES = {
    1260: "Raise group_concat_max_len in the reader's `session`.",
    1301: "Raise the server's max_allowed_packet.",
}


class _Link:
    """A connection that is set up for reading."""

    def __init__(self, login: Login) -> None:
        self.login = login
        self.connection = connection = open_connection(login)
        with _translating_errors(connection):
            connection.run(_READING_SESSION)
            self.session = Session(fixed_utc_offset(connection), connection.url.zero_dates_as_null)

    def close(self) -> None:
        with suppress(pymysql.Error):
            self.connection.close()


class MysqlReaderTask(SqlReaderTask):
    def __init__(self, settings: ReadSettings, context: TaskContext) -> None:
        super().__init__(settings, context)
        self._link: _Link | None = None
        self._snapshots: dict[Login, _Link] = {}

    def pin(self, login: Login) -> None:
        if login not in self._snapshots:
            self._begin(login, with_position=False)

    def try_snapshot(self, login: Login, with_position: bool) -> snapshot.Moment | None:
        """None if that fails, since one reader may still do the job."""
        try:
            return self._begin(login, with_position)
        except (ConnectError, ReadError):
            return None

    def try_hold(self, login: Login, tables: list[str]) -> bool:
        try:
            snapshot.hold(self._snapshots[login].connection.run, tables)
        except pymysql.Error:
            return False
        return True

    def fetch(self, work: ReadWork) -> Iterator[pa.RecordBatch]:
        link = self._snapshots.get(work.login) if work.on_snapshot else None
        link = link or self._plain_link(work.login)
        with _translating_errors(link.connection):
            yield from self._run(link.connection, link.session, work)

    def forget_connection(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def close(self) -> None:
        for link in filter(None, (self._link, *self._snapshots.values())):
            link.close()

    def _begin(self, login: Login, with_position: bool) -> snapshot.Moment:
        if login not in self._snapshots:
            self._snapshots[login] = _Link(login)
        connection = self._snapshots[login].connection
        with _translating_errors(connection):
            return snapshot.begin(connection, with_position)

    def _plain_link(self, login: Login) -> _Link:
        if self._link is None or self._link.login != login:
            self.forget_connection()
            self._link = _Link(login)
        return self._link

    def _run(self, connection: Connection, session: Session, work: ReadWork) -> Iterator[pa.RecordBatch]:
        wire = Wire(connection)
        statement = wire.prepare(work.sql)
        fields = wire.open_result(statement)
        if len(fields) != len(work.columns):
            raise ReadError(
                f"The query had {len(work.columns)} columns when the job began, but returns {len(fields)}",
                CHANGED_REMEDY,
            )
        layouts = [choose_layout(*pair, session) for pair in zip(fields, work.columns, strict=True)]
        result = Result(layouts, wire.sequence, self.context)
        schema = arrow_schema(work.columns)
        for batch in result.batches(wire.receive_rows):
            yield batch if result.schema == schema else batch.cast(schema)
        if result.warning_count:
            _check_warnings(connection)
        wire.close_statement(statement)


@contextmanager
def _translating_errors(connection: Connection) -> Iterator[None]:
    try:
        yield
    except pymysql.Error as error:
        if is_lost(error):
            raise ConnectError(
                f"The connection to {connection.address} ended during the read: {describe(error)}",
                "Check the server's log, and any socketTimeout in jdbcUrl.",
            ) from None
        raise ReadError(f"Reading from {connection.address} failed: {describe(error)}") from None


def _check_warnings(connection: Connection) -> None:
    for _level, code, message in connection.run("SHOW WARNINGS"):
        if code in _LOSS_REMEDIES:
            raise ReadError(f"The server cut a value short: {message} (warning {code})", _LOSS_REMEDIES[code])
