"""The Task that all database writers share, and what they do about a lost connection."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Generic, Protocol, Self, TypeVar, cast

import pyarrow as pa
from msgspec import structs

from fastdatax.connectors.contract import TaskContext, WriterTask
from fastdatax.connectors.progress import END, Mark, MarkedWork
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.duplicates import DuplicateScreen, Keys, KeySink
from fastdatax.connectors.sql.loader import Loader, LostConnectionError, Sink
from fastdatax.connectors.sql.progress.marking import RecordingSink, write_mark
from fastdatax.connectors.sql.retries import Retries
from fastdatax.connectors.sql.writer_job import WriteMode, WriteSettings, WriteWork
from fastdatax.connectors.stretches import Stretch, label_of
from fastdatax.errors import ConnectError

# Below the shortest idle timeout that MySQL can be given.
_IDLE_SECONDS = 0.5
# After a longer wait, a login costs little and the old connection may be gone.
_KEPT_SECONDS = 5
_SMALL_BYTES = 256 << 10


class TableSink(Sink, Protocol):
    def rejected_values(self, batch: pa.RecordBatch, row: int) -> Sequence[object]:
        """A row as the file of rejects shows it. Uses no connection."""

    def close(self) -> None:
        """Also follows a lost connection."""


class ServerSink(TableSink, Protocol):
    """A sink on a network connection. Any call, `rollback` too, raises LostConnectionError once that ends."""

    @property
    def loses_all_with_connection(self) -> bool:
        """Whether nothing of an open transaction can outlive its connection."""

    def has_same_server(self, first: Self) -> bool:
        """Whether this is the server that `first` (now closed) wrote to, and it has not restarted since."""


S = TypeVar("S", bound=ServerSink)
T = TypeVar("T")


class SqlWriterTask(WriterTask):
    """Each table gets a sink of its own. An entry's first may go on in the session of the entry before."""

    finds_keys = False  # its sinks are `KeySink`s

    def __init__(self, settings: WriteSettings, context: TaskContext) -> None:
        self.settings = settings
        self.context = context
        self._work: WriteWork | None = None
        self._sink: TableSink | None = None
        self._screen: DuplicateScreen | None = None
        self._inherited_login: Login | None = None

    @abstractmethod
    def open_sink(self, work: WriteWork) -> TableSink:
        """A writer to a server returns `ReconnectingSink(lambda: ItsServerSink(...))`."""

    def next_sink(self, previous: Any, work: WriteWork) -> TableSink | None:
        """A sink that takes the connection of `previous`, which has the same login, if that is safe."""
        return None

    def take_over(self, previous: Self) -> None:
        target = previous._work.target if previous._work else None
        # A trigger may have left anything in the session.
        if target and not (target.facts.has_triggers or target.facts.is_view):
            self._sink, previous._sink = previous._sink, None
            self._inherited_login = target.login

    def write(self, work: WriteWork | MarkedWork, batches: Iterator[pa.RecordBatch]) -> None:
        if not isinstance(work, MarkedWork):
            loader = self._loader(work)
            for batch in batches:
                loader.load(batch)
            return
        plain = _with_session(work.work, work.pen.badge)
        for batch, end in _with_early_end(batches):
            loader = self._loader(plain)  # only now, since a finished slice has no batch
            if isinstance(label := label_of(batch), Mark):
                loader.commit_record(partial(self._write_mark, work, label))
            else:
                loader.load(batch, partial(self._mark_rows, work, label, batch, end))

    def _mark_rows(
        self,
        work: MarkedWork,
        stretch: Stretch,
        batch: pa.RecordBatch,
        end: Mark | None,
        rows: range,
        rejected: int,
    ) -> None:
        marks = [stretch.mark(batch, rows, rejected)]
        if end and rows.stop == batch.num_rows:
            # A later run may set a slice's last mark aside, so it takes in others only if it then covers all.
            is_whole = marks[0].start == (0 if stretch.key is None else -END) and marks[0].stop == end.start
            marks = [marks[0].joined(end)] if is_whole else [*marks, end]
        for mark in marks:
            self._write_mark(work, mark)

    def _write_mark(self, work: MarkedWork, mark: Mark) -> None:
        write_mark(cast(RecordingSink, self._sink), work, mark)

    def _loader(self, work: WriteWork) -> Loader:
        if self._sink is None or (work is not self._work and work != self._work):
            is_inherited = self._work is None and self._inherited_login == work.target.login
            sink = self.next_sink(self._sink, work) if is_inherited else None
            if sink is None:
                self.close()
            self._sink = sink or self.open_sink(work)
            if self.finds_keys and self.settings.mode is WriteMode.INSERT:
                self._screen = DuplicateScreen(cast(KeySink, self._sink), work.target)
        self._work = work
        return Loader(
            self._sink,
            self.context,
            transactional=work.target.facts.transactional,
            batch_size=self.settings.batch_size,
            rejected_values=self._sink.rejected_values,
            screen=self._screen.insert if self._screen else None,
        )

    def close(self) -> None:
        if self._sink:
            self._sink.close()
            self._sink = None


def _with_early_end(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[pa.RecordBatch, Mark | None]]:
    """A slice of one small batch comes with its last mark, which saves a small table half of its commits."""
    head = list(islice(batches, 1))
    if head and head[0].num_rows and head[0].get_total_buffer_size() < _SMALL_BYTES:
        head += islice(batches, 1)
    if len(head) == 2 and isinstance(end := label_of(head[1]), Mark):
        head.pop()
        yield head.pop(), end
    while head:  # A batch that stayed here would keep its slot of the ring.
        yield head.pop(0), None
    for batch in batches:
        yield batch, None


def _with_session(work: WriteWork, statements: tuple[str, ...]) -> WriteWork:
    login = structs.replace(work.target.login, session=(*statements, *work.target.login.session))
    return structs.replace(work, target=structs.replace(work.target, login=login))


class ReconnectingSink(Generic[S]):
    """A `TableSink` that replaces a sink whose connection has ended, when the next transaction starts.

    `connect` raises ConnectError or LostConnectionError when another try may succeed.
    """

    def __init__(self, connect: Callable[[], S], first: S | None = None) -> None:
        self._connect = connect
        self._first = self._sink = first or connect()
        self._lost = False
        self._rows_sent = 0  # in this transaction
        self._idle_since: float | None = time.monotonic()  # None inside a transaction

    def followed_by(self, connect: Callable[..., S]) -> "ReconnectingSink[S] | None":
        """`connect` is also called with the present sink, whose connection it takes."""
        if self._lost or self._idle_since is None or time.monotonic() - self._idle_since > _KEPT_SECONDS:
            return None
        try:
            return ReconnectingSink(connect, connect(self._sink))
        except ConnectError:
            return None

    def insert(self, rows: pa.RecordBatch) -> None:
        self._begin()
        self._rows_sent += rows.num_rows
        self._in_transaction(self._sink.insert, rows)

    def record(self, sql: str) -> int:
        self._begin()
        return self._in_transaction(cast(RecordingSink, self._sink).record, sql)

    def stored_keys(self, column: str, wanted: Keys) -> list[str]:
        self._begin()
        return self._in_transaction(cast(KeySink, self._sink).stored_keys, column, wanted)

    def commit(self) -> None:
        if self._idle_since is not None:
            return  # every row was rejected
        try:
            self._sink.commit()
        except LostConnectionError:
            self._drop()
            raise
        self._idle_since = time.monotonic()

    def rollback(self) -> None:
        if not self._lost:
            with suppress(LostConnectionError):  # the server rolls back
                self._in_transaction(self._sink.rollback)
        self._idle_since = time.monotonic()

    def savepoint(self) -> None:
        self._begin()
        self._in_transaction(self._sink.savepoint)

    def rollback_to_savepoint(self) -> None:
        self._in_transaction(self._sink.rollback_to_savepoint)

    def rejected_values(self, batch: pa.RecordBatch, row: int) -> Sequence[object]:
        return self._sink.rejected_values(batch, row)

    def close(self) -> None:
        if not self._lost:
            self._drop()

    def _begin(self) -> None:
        if self._idle_since is None:
            return
        is_stale = time.monotonic() - self._idle_since > _IDLE_SECONDS
        if is_stale and not self._lost and not self._sink.loses_all_with_connection:
            # Nothing could be replayed here, so find a closed connection before any row is on it.
            try:
                self._sink.rollback()
            except LostConnectionError:
                self._drop()
        if self._lost:
            self._reconnect()
        self._idle_since, self._rows_sent = None, 0

    def _in_transaction(self, step: Callable[..., T], *arguments: object) -> T:
        try:
            return step(*arguments)
        except LostConnectionError as error:
            self._drop()
            if self._sink.loses_all_with_connection:
                raise
            raise ConnectError(
                error.cause,
                "The table, or one behind its view or triggers, may have kept up to "
                f"{self._rows_sent:,} more than the rows counted as written, so none is sent again.",
            ) from None

    def _drop(self) -> None:
        self._lost = True
        self._sink.close()

    def _reconnect(self) -> None:
        retries = Retries()
        while True:
            try:
                self._sink = self._connect()
                self._lost = False
                is_same = self._sink.has_same_server(self._first)
                break
            except (ConnectError, LostConnectionError) as error:
                self.close()
                cause = f"The connection to the target ended, and reconnecting failed: {error.cause}"
                retries.wait_after(ConnectError(cause, error.remedy))
        if not is_same:
            raise ConnectError(
                "The target server restarted or was replaced during the job",
                "It may have lost rows that it had committed. Check the table before running the job again.",
            )
