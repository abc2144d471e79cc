"""postgresqlwriter's Task."""

from functools import partial

from fastdatax.connectors.postgresql.writer_sink import PostgresqlSink
from fastdatax.connectors.sql.reconnecting import ReconnectingSink, TableSink
from fastdatax.connectors.sql.writer_task import SqlWriterTask
from fastdatax.connectors.sql.writer_work import WriteWork


class PostgresqlWriterTask(SqlWriterTask):
    def finds_keys(self, work: WriteWork) -> bool:
        return not work.extra.plan.has_rules  # one may send only some of the rows elsewhere

    def open_sink(self, work: WriteWork) -> TableSink:
        return ReconnectingSink(lambda: PostgresqlSink(work, self.settings, self.context))

    def next_sink(self, previous: ReconnectingSink[PostgresqlSink], work: WriteWork) -> TableSink | None:
        return previous.followed_by(partial(PostgresqlSink, work, self.settings, self.context))
